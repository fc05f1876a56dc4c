import { z } from 'zod';
import { isId } from '../jobs/ids.ts';

export const jobOrBatchId = z
  .string()
  .refine((id) => isId('job', id) || isId('batch', id), 'Give an id that starts with "job_" or "batch_"');

/** Shows some of an object's fields, and lets the others pass. */
export const showing = <Shape extends z.ZodRawShape>(
  { shape }: { shape: Shape },
  ...names: (keyof Shape & string)[]
): z.ZodObject => z.looseObject(Object.fromEntries(names.map((name) => [name, shape[name]])));
