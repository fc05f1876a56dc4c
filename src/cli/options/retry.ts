import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ValidationIssue } from '../../jobs/validation.ts';
import { collect, parseAmount, parseCount } from './common.ts';

/** The options that `sluice retry` and `sluice schedule add --retry` share. */
export interface RetryFlags {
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

/** Parses `--set FIELD=VALUE`. The value is read as JSON if it is valid JSON, and otherwise as text. */
function parseSetting(setting: string, previous: Record<string, unknown> = {}): Record<string, unknown> {
  const [, name, value = ''] = /^([\w-]+)=(.*)$/s.exec(setting) ?? [];
  if (!name) throw new InvalidArgumentError('Write FIELD=VALUE, such as max_attempts=5.');
  const key = name.replaceAll('-', '_');
  try {
    const parsed: unknown = JSON.parse(value);
    // Only `review` takes a boolean. Elsewhere `true` is a shell command, as in `verify=true`.
    return { ...previous, [key]: typeof parsed === 'boolean' && key !== 'review' ? value : parsed };
  } catch {
    return { ...previous, [key]: value };
  }
}

export const addRetryFlags = (command: Command): Command =>
  command
    .optionsGroup('Retry options:')
    .option('--limit <count>', 'retry at most this many jobs, starting with those that died first', parseCount)
    .option('-m, --message <text>', 'send the agent a message')
    .addOption(
      new Option(
        '--from <point>',
        'keep the conversation and the files (the default), only the files, or neither',
      ).choices(['checkpoint', 'files', 'scratch']),
    )
    .option('--model <name>', 'use another model')
    .option('--effort <level>', 'use another reasoning effort, from none to max')
    .option('--provider <name>', 'use another provider')
    .option('--max-turns <count>', 'allow this many more turns', parseCount)
    .option('--timeout-seconds <seconds>', 'set a new timeout for each attempt', parseAmount)
    .option('--verify <command>', 'use another verify command')
    .option('--scope <path>', 'use another scope; repeatable', collect)
    .option('--set <field=value>', 'change any other job field; repeatable', parseSetting);

/** Builds the body of a retry request, except for the fields that select the jobs. */
export function toRetryFields(options: RetryFlags): Pick<RetryFlags, 'message' | 'from' | 'limit'> & {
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

/** Formats a validation issue in a retry request as a message that names the option that caused it. */
export function formatRetryIssue({ path, detail }: ValidationIssue, { set = {} }: RetryFlags): string {
  const [first = '', second = ''] = path.map(String);
  const name = first === 'overrides' ? second : first;
  if (!name) return detail;
  return `${first === 'overrides' && name in set ? `--set ${name}` : `--${name.replaceAll('_', '-')}`}: ${detail}`;
}
