import { Readable } from 'node:stream';
import { z } from 'zod';
import { LIMITS } from '../../jobs/limits.ts';
import { reportSchema } from '../../jobs/report.ts';
import { buildReport } from '../../reports/report.ts';
import { RESULT_WRITERS, type ResultFormat } from '../../reports/results.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, idParams as params } from '../lookup.ts';

const tags = ['batches'];
const MEDIA_TYPES: Record<ResultFormat, string> = { jsonl: 'application/jsonl', csv: 'text/csv' };

const reportRoute = {
  summary: 'Read a batch’s report of time and cost',
  tags,
  params,
  querystring: z.strictObject({
    top: z.coerce.number().int().min(0).max(LIMITS.jobsPerBatch).default(1000).describe('How many jobs `by_job` lists'),
  }),
  response: { 200: reportSchema },
};
const resultsRoute = {
  summary: 'Read each job’s result, as JSON Lines or CSV',
  tags,
  params,
  querystring: z.strictObject({
    format: z.enum(['jsonl', 'csv']).optional().describe('Default: what `Accept` prefers, or else `jsonl`'),
  }),
  produces: Object.values(MEDIA_TYPES),
};

/** Returns `csv` if the `Accept` header ranks CSV above JSON, and otherwise `jsonl`. */
function negotiateFormat(accept = ''): ResultFormat {
  const ranges = accept.toLowerCase().split(',');
  const weightOf = (type: RegExp): number =>
    Math.max(
      0,
      ...ranges.filter((range) => type.test(range)).map((range) => Number(/;\s*q=([\d.]+)/.exec(range)?.[1] ?? 1)),
    );
  return weightOf(/text\/csv/) > weightOf(/json/) ? 'csv' : 'jsonl';
}

export function reportRoutes(app: App, { store, config }: ApiContext): void {
  app.get('/batches/:id/report', { schema: reportRoute }, async ({ params: { id }, query }) =>
    buildReport(store, config, await findBatch(store, id), query.top),
  );

  app.get('/batches/:id/results', { schema: resultsRoute }, async (request, reply) => {
    const batch = await findBatch(store, request.params.id);
    const format = request.query.format ?? negotiateFormat(request.headers.accept);
    return reply
      .type(`${MEDIA_TYPES[format]}; charset=utf-8`)
      .header('vary', 'accept')
      .send(Readable.from(RESULT_WRITERS[format](store.jobs, batch), { objectMode: false }));
  });
}
