import { expect, test } from 'vitest';
import { prompts, startApi, subscribe } from './support.ts';

test('a stream starts now, or with a filter at the first event of the job or batch', async () => {
  const api = await startApi();
  const batch = await api.post('/v1/batches', { jobs: prompts(1) });
  const [all, ofBatch] = await Promise.all([subscribe(api), subscribe(api, `?batch_id=${batch.id}`)]);

  const job = await api.post('/v1/jobs', { prompt: 'a' });
  await api.post(`/v1/batches/${batch.id}/cancel`);

  expect(await all(1)).toMatchObject([
    { event: 'job.queued', type: 'job.queued', job_id: job.id, batch_id: null, data: { waiting_on: 'slot' } },
  ]);
  const types = (await ofBatch(4)).map(({ type }) => type);
  expect(types).toEqual(['batch.created', 'job.queued', 'job.cancelled', 'batch.cancelled']);
});

test('Last-Event-ID resumes with no gap or repeat, and says so if events have been dropped', async () => {
  const api = await startApi();
  const live = await subscribe(api);
  await api.post('/v1/batches', { jobs: prompts(700) });
  const events = await live(701);
  const resume = () => subscribe(api, '', { 'last-event-id': events[9].id });

  expect(await (await resume())(691)).toEqual(events.slice(10));

  await api.redis.client.xtrim('sluice:events', 'MAXLEN', 1);
  expect(await (await resume())(2)).toMatchObject([{ type: 'events.missed' }, events.at(-1)]);
  expect((await api.request('GET', '/v1/events', undefined, { 'last-event-id': 'latest' })).status).toBe(400);
});
