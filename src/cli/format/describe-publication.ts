import { counted, oneLine } from '../../client/format.ts';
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

export const countParts = ({ parts, base }: PublicationPlan): string =>
  `${counted(parts.length, 'part')}${base ? ` for ${base}` : ''}`;

const HEADINGS = { running: 'Publishing', done: 'Published', failed: 'Failed to publish' };

export function describePublication(publication: Publication): string[] {
  const { state, waiting_detail, error, parts } = publication;
  const isPartsError = parts.some((part) => part.error && error?.includes(part.error));
  return [
    `${HEADINGS[state]}${parts.length > 0 || state === 'done' ? ` ${countParts(publication)}` : ''}:`,
    ...describeParts(publication),
    ...(waiting_detail ? [waiting_detail] : []),
    ...(error && !isPartsError ? [error] : []),
  ];
}
