import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ValidationIssue } from '../../jobs/validation.ts';
import { amount, count, gather } from '../options.ts';

/** How dead jobs are to go on, whether they are retried now or by a schedule. */
export interface RevivalOptions {
  message?: string;
  from?: string;
  limit?: number;
  model?: string;
  effort?: string;
  provider?: string;
  maxTurns?: number;
  timeoutSeconds?: number;
  verify?: string;
  scope?: string[];
  set?: Record<string, unknown>;
}

/** A value is JSON if it can be, and otherwise text. */
function field(setting: string, earlier: Record<string, unknown> = {}): Record<string, unknown> {
  const [, name, value = ''] = /^([\w-]+)=(.*)$/s.exec(setting) ?? [];
  if (!name) throw new InvalidArgumentError('Write FIELD=VALUE, such as max_attempts=5.');
  const key = name.replaceAll('-', '_');
  try {
    const parsed: unknown = JSON.parse(value);
    // No field of a job is a boolean, and `true` is a command.
    return { ...earlier, [key]: typeof parsed === 'boolean' ? value : parsed };
  } catch {
    return { ...earlier, [key]: value };
  }
}

export const withRevivalOptions = (command: Command): Command =>
  command
    .optionsGroup('How retried jobs go on:')
    .option('--limit <count>', 'retry at most this many, the longest dead first', count)
    .option('-m, --message <text>', 'tell the agent something')
    .addOption(
      new Option(
        '--from <point>',
        'keep the conversation and the files (the default), only the files, or neither',
      ).choices(['checkpoint', 'files', 'scratch']),
    )
    .option('--model <name>', 'with another model')
    .option('--effort <level>', 'with another reasoning effort, from none to max')
    .option('--provider <name>', 'with another provider')
    .option('--max-turns <count>', 'with this many more turns', count)
    .option('--timeout-seconds <seconds>', 'with a new limit on each attempt', amount)
    .option('--verify <command>', 'with another check')
    .option('--scope <path>', 'with another scope; repeatable', gather)
    .option('--set <field=value>', 'with any other field of a job changed; repeatable', field);

/** The fields of a retry's body, but for those that choose the jobs. */
export function revivalOf(options: RevivalOptions): Pick<RevivalOptions, 'message' | 'from' | 'limit'> & {
  overrides?: object;
} {
  const { message, from, limit, model, effort, provider, verify, scope, set } = options;
  const flags = {
    model,
    effort,
    provider,
    verify,
    scope,
    max_turns: options.maxTurns,
    timeout_seconds: options.timeoutSeconds,
  };
  const overrides = Object.entries({ ...flags, ...set }).filter(([, value]) => value !== undefined);
  return { message, from, limit, overrides: overrides.length > 0 ? Object.fromEntries(overrides) : undefined };
}

/** Puts a fault in a retry's body in terms of the option that caused it. */
export function explainRevival({ path, detail }: ValidationIssue, { set = {} }: RevivalOptions): string {
  const [first = '', second = ''] = path.map(String);
  const name = first === 'overrides' ? second : first;
  if (!name) return detail;
  return `${first === 'overrides' && name in set ? `--set ${name}` : `--${name.replaceAll('_', '-')}`}: ${detail}`;
}
