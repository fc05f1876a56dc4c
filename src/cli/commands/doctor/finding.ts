import { messageOf } from '../../../jobs/text.ts';

export interface Finding {
  /** A `warn` does not stop jobs from running. */
  status: 'ok' | 'warn' | 'fail';
  detail: string;
  /** What to do about it, unless `detail` has said so. */
  mend?: string;
}

export const ok = (detail: string): Finding => ({ status: 'ok', detail });
export const warn = (detail: string, mend?: string): Finding => ({ status: 'warn', detail, mend });
export const fail = (detail: string, mend?: string): Finding => ({ status: 'fail', detail, mend });

/** The daemon's own start-up errors name both cause and mend, so they serve as they are. */
export const failureOf = (error: unknown): Finding => fail(messageOf(error));
