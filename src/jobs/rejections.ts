import type { JobError } from './job.ts';
import type { Reason } from './states.ts';

/** These failures are judgements of the work that a person might make differently. */
const REJECTIONS: Reason[] = ['review_rejected', 'flagged', 'no_changes'];

export const isRejection = ({ reason }: JobError): boolean => REJECTIONS.includes(reason);
