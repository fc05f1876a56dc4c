import { type Command, InvalidArgumentError, Option } from 'commander';
import { REASONS, type Reason } from '../../jobs/states.ts';

export const FOLLOW_HELP = 'show the batch’s progress until it ends, as `run` does';

const numeric =
  (pattern: RegExp, what: string) =>
  (text: string): number => {
    if (pattern.test(text)) return Number(text.replaceAll('_', ''));
    throw new InvalidArgumentError(`Give ${what}.`);
  };
export const parseCount = numeric(/^[1-9][\d_]*$/, 'a whole number above zero');
export const parseInteger = numeric(/^-?\d+$/, 'a whole number');
export const parseAmount = numeric(/^(\d+\.?\d*|\.\d+)$/, 'a number, such as 20 or 2.5');
export const collect = (item: string, previous: string[] | false | undefined): string[] => [...(previous || []), item];

/** Parses an option that can be repeated or given a comma-separated list. */
export function parseList(list: string, previous: string[] = []): string[] {
  const found = list.split(/[\s,，]+/).filter(Boolean);
  if (found.length === 0) throw new InvalidArgumentError('The list is empty.');
  return [...previous, ...found];
}

export const findReason = (word: string): Reason | undefined =>
  REASONS.find((reason) => reason === word.toLowerCase().replaceAll('-', '_'));

export function parseReasons(list: string, previous: Reason[] = []): Reason[] {
  const named = parseList(list).map((word) => {
    const reason = findReason(word);
    if (!reason) throw new InvalidArgumentError(`"${word}" is not a reason. The reasons are: ${REASONS.join(', ')}.`);
    return reason;
  });
  return [...new Set([...previous, ...named])];
}

/** Exits silently when stdout is closed, as by `| head`. 141 is the shell's exit code for SIGPIPE. */
function exitOnBrokenPipe(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  process.exit(141);
}

export const jsonOption = (): Option => new Option('--json', 'print the result as JSON');

/** Returns a function that adds subcommands to `parent`, each with a `--json` option. */
export const commandFactory =
  (parent: Command) =>
  (usage: string, description: string, { isDefault = false } = {}): Command =>
    parent
      .command(usage, { isDefault })
      .description(description)
      .addOption(jsonOption())
      .hook('preAction', () => void process.stdout.on('error', exitOnBrokenPipe));
