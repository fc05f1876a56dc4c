import { mkdirSync } from 'node:fs';
import type { Logger } from 'pino';
import { messageOf } from '../jobs/text.ts';
import { type Config, loadConfig } from './config.ts';
import type { Environment } from './environment.ts';
import { createLog } from './log.ts';
import { createRedactor, type Redact } from './secrets.ts';
import { SetupError } from './setup-error.ts';

/** What the API and a worker both start from. */
export interface Setup {
  environment: Environment;
  config: Config;
  redact: Redact;
  log: Logger;
}

export function loadSetup(environment: Environment): Setup {
  const config = loadConfig(environment);
  try {
    mkdirSync(environment.dataDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new SetupError(
      `Cannot make the data directory (${messageOf(error)}). Set SLUICE_DATA_DIR to a writable folder.`,
    );
  }
  const redact = createRedactor(environment, config);
  return { environment, config, redact, log: createLog(environment.variables, redact) };
}
