import { messageOf } from '../../../jobs/text.ts';

export interface Finding {
  /** A `warn` does not stop jobs from running. */
  status: 'ok' | 'warn' | 'fail';
  detail: string;
  /** How to fix the problem, if `detail` does not already say. */
  hint?: string;
}

export const ok = (detail: string): Finding => ({ status: 'ok', detail });
export const warn = (detail: string, hint?: string): Finding => ({ status: 'warn', detail, hint });
export const fail = (detail: string, hint?: string): Finding => ({ status: 'fail', detail, hint });

/** The daemon's startup errors already name the cause and the fix, so they need no hint. */
export const failureOf = (error: unknown): Finding => fail(messageOf(error));
