import type { Reason, Retry } from '../../api/types.ts';

interface Waiver {
  /** Completes “The job may succeed”. */
  label: string;
  overrides: Retry['overrides'];
}

/** How a person overrules each check whose verdict is a judgement. */
export const WAIVERS: Partial<Record<Reason, Waiver>> = {
  review_rejected: { label: 'without the reviewer’s approval', overrides: { review: false } },
  flagged: { label: 'despite any flags', overrides: { reject_flags: [] } },
  no_changes: { label: 'with no change to any file', overrides: { changes: 'optional' } },
};
