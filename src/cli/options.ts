import { type Command, InvalidArgumentError } from 'commander';
import { REASONS, type Reason } from '../jobs/states.ts';

export const FOLLOW = 'show the batch’s progress until it ends, as `run` does';

const numeric =
  (pattern: RegExp, what: string) =>
  (text: string): number => {
    if (pattern.test(text)) return Number(text.replaceAll('_', ''));
    throw new InvalidArgumentError(`Give ${what}.`);
  };
export const count = numeric(/^[1-9][\d_]*$/, 'a whole number above zero');
export const integer = numeric(/^-?\d+$/, 'a whole number');
export const amount = numeric(/^(\d+\.?\d*|\.\d+)$/, 'a number, such as 20 or 2.5');
export const gather = (item: string, earlier: string[] | false | undefined): string[] => [...(earlier || []), item];

/** For an option that may be repeated, or given a list. */
export function words(list: string, earlier: string[] = []): string[] {
  const found = list.split(/[\s,，]+/).filter(Boolean);
  if (found.length === 0) throw new InvalidArgumentError('It is empty.');
  return [...earlier, ...found];
}

export const reasonNamed = (word: string): Reason | undefined =>
  REASONS.find((reason) => reason === word.toLowerCase().replaceAll('-', '_'));

export function reasons(list: string, earlier: Reason[] = []): Reason[] {
  const named = words(list).map((word) => {
    const reason = reasonNamed(word);
    if (!reason) throw new InvalidArgumentError(`"${word}" is not a reason. They are: ${REASONS.join(', ')}.`);
    return reason;
  });
  return [...new Set([...earlier, ...named])];
}

/** A reader that has gone, such as `head`, is no fault to report. The code is a shell's for SIGPIPE. */
function leaveQuietly(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  process.exit(141);
}

/** Makes subcommands of `parent` that print an answer, as text or as JSON. */
export const commandsOf =
  (parent: Command) =>
  (usage: string, description: string, { isDefault = false } = {}): Command =>
    parent
      .command(usage, { isDefault })
      .description(description)
      .option('--json', 'print the answer as JSON')
      .hook('preAction', () => void process.stdout.on('error', leaveQuietly));
