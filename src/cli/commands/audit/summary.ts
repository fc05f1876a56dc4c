// The sentences and tables that the terminal and the HTML page share.
import type { AuditReport, Row } from '../../../audit/audit.ts';
import type { Cause } from '../../../audit/endings.ts';
import { counted, dollars, oneLine } from '../../../client/format.ts';

export const CAUSE_LABELS: Record<Cause, string> = {
  usage_limit: 'a usage limit',
  rate_limit: 'a rate limit (429)',
  context_overflow: 'a full context window',
  api_error: 'another API error',
  interrupted: 'the user',
  unfinished: 'a crash or an unknown cause',
};

const MAX_NAME_LENGTH = 70;

export const whole = (value: number): string => value.toLocaleString('en');

/** Joins the counts that are not zero. */
const listed = (counts: [count: number, what: string][]): string =>
  counts.flatMap(([count, what]) => (count > 0 ? `${whole(count)} ${what}` : [])).join(', ');

export function headline({ subagents, tokens, cost_usd, peak_concurrency }: AuditReport): [string, string][] {
  const { total, completed, cut_off, empty, running, repeated, cut_off_by_cause } = subagents;
  const outcomes = listed([
    [completed, 'completed'],
    [cut_off, 'cut off'],
    [empty, 'stopped before using any tokens'],
    [running, 'still running'],
  ]);
  const causes = listed(
    Object.entries(cut_off_by_cause).map(([cause, count]) => [count, `by ${CAUSE_LABELS[cause as Cause]}`]),
  );
  const share = Math.round((100 * tokens.wasted) / (tokens.total || 1));
  return [
    ['Subagents', `${whole(total)} started${outcomes && `: ${outcomes}`}`],
    ['Cut off', causes || 'None'],
    ['Repeated', `${whole(repeated)} started again from nothing`],
    ['Used', `${counted(tokens.total, 'token')}, ${dollars(cost_usd.total)}, with the main sessions`],
    [
      'Wasted',
      `${counted(tokens.wasted, 'token')} (${share}%), ${dollars(cost_usd.wasted)}, by the subagents that were cut off`,
    ],
    ['Peak', `${counted(peak_concurrency, 'subagent')} at once`],
  ];
}

export const breakdown = (heading: string, rows: Row[]): string[][] => [
  [heading, 'Subagents', 'Cut off', 'Repeated', 'Peak', 'Tokens', 'Wasted', 'Wasted $'],
  ...rows.map(({ name, subagents, tokens, cost_usd, peak_concurrency }) => [
    oneLine(name, MAX_NAME_LENGTH),
    ...[subagents.total, subagents.cut_off, subagents.repeated, peak_concurrency, tokens.total, tokens.wasted].map(
      whole,
    ),
    dollars(cost_usd.wasted),
  ]),
];

export const mostRead = (files: AuditReport['most_read_files']): string[][] => [
  ['Reads', 'Agents', 'File read most often'],
  ...files.map(({ path, reads, agents }) => [whole(reads), whole(agents), oneLine(path, 300)]),
];

export function caveats({ calls, skipped }: AuditReport): string[] {
  const unread = listed([
    [skipped.torn_lines, 'torn'],
    [skipped.huge_lines, 'too long'],
    [skipped.other_lines, 'not messages'],
  ]);
  return [
    'Dollars are API list prices, and not what a subscription charges. Tokens include cache reads and writes.',
    'Output tokens are a lower bound, because Claude Code does not always log the final count. So are repeats: a reworded task is not matched.',
    calls.without_final_usage > 0 &&
      `The final count is missing for ${whole(calls.without_final_usage)} of ${counted(calls.total, 'call')}.`,
    calls.unpriced > 0 && `Dollars leave out ${counted(calls.unpriced, 'call')} to models whose price is unknown.`,
    unread && `Lines skipped: ${unread}.`,
    skipped.unreadable_files > 0 && `Files or folders that could not be read: ${whole(skipped.unreadable_files)}.`,
  ].filter((line): line is string => Boolean(line));
}

export function advice({ subagents, advice: { max_concurrent } }: AuditReport): string {
  if (subagents.total === 0) return 'No subagent ran, so there is nothing to change.';
  return subagents.cut_off === 0
    ? `No subagent lost work. As a batch, start with max_concurrent = ${max_concurrent}.`
    : `Run such work as a Sluice batch, and try max_concurrent = ${max_concurrent}. A job that meets a limit waits, and resumes from its last turn.`;
}
