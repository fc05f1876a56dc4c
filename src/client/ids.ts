import { SetupError } from '../config/setup-error.ts';
import { isId } from '../jobs/ids.ts';

export const isBatchId = (id: string): boolean => isId('batch', id);

/** The API path of the job or batch with this id. */
export function pathOf(id: string): string {
  if (isBatchId(id)) return `/v1/batches/${id}`;
  if (isId('job', id)) return `/v1/jobs/${id}`;
  throw new SetupError(`"${id}" is not an id. Ids start with job_ or batch_, and \`sluice status\` lists them.`);
}

export function jobPathOf(id: string): string {
  if (!isBatchId(id)) return pathOf(id);
  throw new SetupError(`A job id is required, but ${id} is a batch. \`sluice status ${id}\` lists its jobs.`);
}

export function batchPathOf(id: string): string {
  if (!isId('job', id)) return pathOf(id);
  throw new SetupError(`A batch id is required, but ${id} is a job. \`sluice status ${id}\` names its batch.`);
}
