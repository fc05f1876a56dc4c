import type { AuditReport, Row } from '../../../audit/audit.ts';
import { counted } from '../../../client/format.ts';
import { table } from '../../format/output.ts';
import { breakdown, caveats, headline, mostRead, whole } from './summary.ts';

const ROWS_SHOWN = 5;
const DAYS_SHOWN = 14;
const CHART_WIDTH = 40;

export function describeAudit(report: AuditReport): string[] {
  const { files, folders, since, days, projects, sessions, most_read_files } = report;
  const top = (heading: string, rows: Row[]): string[] => [
    ...table(breakdown(heading, rows.slice(0, ROWS_SHOWN))),
    ...(rows.length > ROWS_SHOWN ? [`and ${rows.length - ROWS_SHOWN} more, in --json and --html`] : []),
  ];
  return [
    [`Read ${counted(files, 'transcript')} in ${folders.join(' and ')}${since ? `, and counted from ${since}` : ''}.`],
    table(headline(report)),
    ...(days.length > 0 ? [chart(days.slice(-DAYS_SHOWN)), top('Project', projects), top('Session', sessions)] : []),
    ...(most_read_files.length > 0 ? [table(mostRead(most_read_files.slice(0, ROWS_SHOWN)))] : []),
    caveats(report),
  ].flatMap((section) => [...section, '']);
}

function chart(days: Row[]): string[] {
  const most = Math.max(1, ...days.map(({ tokens }) => tokens.total));
  const width = (tokens: number): number => Math.ceil((CHART_WIDTH * tokens) / most);
  return table([
    ['Day', 'Tokens: █ wasted, ░ the rest', 'Wasted'],
    ...days.map(({ name, tokens }) => [
      name,
      '█'.repeat(width(tokens.wasted)).padEnd(width(tokens.total), '░'),
      whole(tokens.wasted),
    ]),
  ]);
}
