import { timelineRowSchema } from '../../jobs/timeline.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, idParams as params } from '../lookup.ts';
import { pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';

const schema = {
  summary: 'Read when each job was running or waiting, and what it waited on',
  tags: ['batches'],
  params,
  querystring: pageQuery,
  response: { 200: pageOf(timelineRowSchema) },
};

export function timelineRoutes(app: App, { store }: ApiContext): void {
  app.get('/batches/:id/timeline', { schema }, async ({ params: { id }, query }) =>
    pageBody(await store.timelines.read(await findBatch(store, id), pageRequest(query))),
  );
}
