import { randomUUID } from 'node:crypto';
import { z } from 'zod';

/** Returns an id such as `job_mjl2x0k47f3a9c1e52d0`. The time comes first, so branches named after ids sort by age. */
export function newId(kind: 'job' | 'batch' | 'worker' | 'api' | 'key'): string {
  return `${kind}_${Date.now().toString(36)}${randomUUID().slice(-12)}`;
}

/** The check is strict because ids become parts of Redis keys. */
export const isId = (kind: 'job' | 'batch' | 'key', text: string): boolean =>
  text.startsWith(`${kind}_`) && /^[a-z]+_[a-z0-9]{1,40}$/.test(text);

export const idOf = (kind: 'job' | 'batch'): z.ZodString =>
  z.string().refine((text) => isId(kind, text), `Give the id of a ${kind}, which starts with "${kind}_"`);

/** Returns the id of the hidden job that runs a batch's `final_verify`. store/lua/lib/jobs/jobs.lua has the same rule. */
export const finalVerifyId = (batchId: string): string => batchId.replace(/^batch/, 'check');
