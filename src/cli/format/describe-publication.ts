import { formatPublication, ownErrorOf } from '../../client/batch-wording.ts';
import { oneLine } from '../../client/format.ts';
import type { Part, Publication, PublicationPlan } from '../../jobs/publication.ts';
import { table } from './output.ts';

const rowOf = ({ branch, job_ids, files, verified, state }: Part): string[] => [
  oneLine(branch, 300),
  `${job_ids.length}`,
  `${files}`,
  verified ? 'yes' : 'no',
  state ?? '',
];

/** Lists the parts, and then what went wrong and what to watch out for. */
export function describeParts({ parts, warnings }: PublicationPlan): string[] {
  const header = ['BRANCH', 'JOBS', 'FILES', 'VERIFIED ALONE', 'STATE'];
  // The URLs are added to the finished table, which would cut them short on a narrow terminal.
  const rows = parts.length > 0 ? table([header, ...parts.map(rowOf)]) : [];
  const width = Math.max(0, ...rows.map((row) => row.length));
  return [
    ...rows.map((row, index) => `  ${row.padEnd(width)}  ${parts[index - 1]?.url ?? ''}`.trimEnd()),
    ...parts.flatMap(({ branch, error }) => (error ? `${branch}: ${error}` : [])),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

export function describePublication(publication: Publication): string[] {
  const notes = [publication.waiting_detail, ownErrorOf(publication)].filter((note) => note !== null);
  return [`${formatPublication(publication)}:`, ...describeParts(publication), ...notes];
}
