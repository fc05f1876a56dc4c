import type { ReviewGroup, ReviewRow } from '../../api/types.ts';
import { label } from '../../lib/format.ts';
import { STATUS_STYLES, type Tone } from '../../lib/status-styles.ts';

/** The groups in the order of the list. */
const GROUPS: Record<ReviewGroup, { tone: Tone; name: string }> = {
  flagged: { tone: 'amber', name: 'Flagged' },
  rejected: { tone: 'red', name: 'Rejected' },
  unchanged: { tone: 'violet', name: 'Unchanged' },
  corrected: { tone: 'teal', name: 'Passed after a rejection' },
  unchecked: { tone: 'slate', name: 'Not checked for flags' },
  clean: { tone: 'green', name: 'No flags' },
  reverted: { tone: 'slate', name: 'Reverted' },
};
const RANKS = Object.keys(GROUPS);
const rankOf = ({ group }: ReviewRow): number => RANKS.indexOf(group ?? '');

/** Whether the job has a result that should be seen. Someone has already decided about a job that is reverted. */
export const needsReview = ({ group }: ReviewRow): boolean => group !== null && group !== 'reverted';

/** A job that has left its group, such as one that was sent back, is described by its state. */
export function describeRow({ group, state, flags, reason }: ReviewRow): { tone: Tone; name: string } {
  if (!group) return STATUS_STYLES[state];
  if (group === 'flagged') return { ...GROUPS[group], name: flags.map(label).join(', ') };
  if (group === 'rejected' && reason) {
    const causes = reason === 'flagged' && flags.length > 0 ? flags : [reason];
    return { ...GROUPS[group], name: `Dead: ${causes.join(', ').replaceAll('_', ' ')}` };
  }
  return GROUPS[group];
}

/** Whether no result comes after a less urgent one. */
export const isSorted = (rows: ReviewRow[]): boolean =>
  rows
    .filter(needsReview)
    .map(rankOf)
    .every((rank, index, ranks) => rank >= (ranks[index - 1] ?? 0));

/** Adds the ids of the jobs that are new to the review after those in `order`, by group. No listed job moves. */
export function extendOrder(order: string[], rows: ReviewRow[]): string[] {
  const listed = new Set(order);
  const added = rows.filter(({ id, group }) => group && !listed.has(id)).sort((a, b) => rankOf(a) - rankOf(b));
  return added.length > 0 ? [...order, ...added.map(({ id }) => id)] : order;
}
