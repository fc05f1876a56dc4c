import { z } from 'zod';
import { LIMITS } from '../../jobs/limits.ts';
import { reportSchema } from '../../jobs/report.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { reportOn } from '../report/report.ts';

const tags = ['batches'];

const reportRoute = {
  summary: 'Read where its time and money went',
  tags,
  params,
  querystring: z.strictObject({
    top: z.coerce.number().int().min(0).max(LIMITS.jobsPerBatch).default(1000).describe('How many jobs `by_job` lists'),
  }),
  response: { 200: reportSchema },
};

export function reportRoutes(app: App, context: ApiContext): void {
  const { store } = context;

  app.get('/batches/:id/report', { schema: reportRoute }, async ({ params: { id }, query }) =>
    reportOn(context, await findBatch(store, id), query.top),
  );
}
