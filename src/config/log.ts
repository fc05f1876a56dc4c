import { destination, type Logger, levels, pino, stdSerializers, stdTimeFunctions } from 'pino';
import { PinoPretty } from 'pino-pretty';
import type { Redact } from './secrets.ts';
import { SetupError } from './setup-error.ts';

const LEVELS = [...Object.keys(levels.values), 'silent'];

/** Logs to standard error as JSON lines, or as readable lines on a terminal. */
export function createLog(variables: NodeJS.ProcessEnv, redact: Redact): Logger {
  const level = variables.SLUICE_LOG_LEVEL?.toLowerCase() ?? 'info';
  if (!LEVELS.includes(level))
    throw new SetupError(`SLUICE_LOG_LEVEL is "${level}". Use one of: ${LEVELS.join(', ')}.`);

  const stream = process.stderr.isTTY
    ? PinoPretty({
        destination: 2,
        sync: true,
        singleLine: true,
        ignore: 'pid,hostname',
        translateTime: 'SYS:HH:MM:ss',
      })
    : destination({ dest: 2, sync: true });
  return pino(
    {
      level,
      timestamp: stdTimeFunctions.isoTime,
      serializers: { err: stdSerializers.err },
      // ioredis attaches the failed command to its errors, and that can be a password or a whole transcript.
      redact: { paths: ['err.command', 'err.previousErrors'], remove: true },
      hooks: { streamWrite: redact },
    },
    stream,
  );
}
