import { z } from 'zod';
import { isId } from '../jobs/ids.ts';

export const jobOrBatchId = z
  .string()
  .refine((id) => isId('job', id) || isId('batch', id), 'Give an id that starts with "job_" or "batch_"');

/** A schema that lists only the named fields and allows any others. */
export const pickLoose = <Shape extends z.ZodRawShape>(
  { shape }: { shape: Shape },
  ...names: (keyof Shape & string)[]
): z.ZodObject => z.looseObject(Object.fromEntries(names.map((name) => [name, shape[name]])));
