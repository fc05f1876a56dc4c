import type { JobResult } from './job.ts';

/** A job's answer as another agent reads it: its text, and then its data. */
export function resultText({ text, data }: JobResult): string {
  const json = data && JSON.stringify(data);
  return json === undefined || json === text ? text : `${text}\n\nIts data:\n${json}`;
}
