import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { z } from 'zod';
import { idOf } from '../../jobs/ids.ts';
import { eventSchema, type SluiceEvent } from '../../jobs/job.ts';
import type { StoredEvent } from '../../store/views/events.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, findJob } from '../lookup.ts';
import { Problem } from '../problem.ts';

const MAX_SUBSCRIBERS = 1000;
const KEEP_ALIVE_SECONDS = 15;

const schema = {
  summary: 'Stream events, as server-sent events',
  description: 'With a filter, the stream starts at the job’s or batch’s first event. Without one, it starts now.',
  tags: ['events'],
  produces: ['text/event-stream'],
  querystring: z
    .strictObject({
      batch_id: idOf('batch'),
      job_id: idOf('job'),
      keep_alive_seconds: z.coerce
        .number()
        .int()
        .min(1)
        .max(KEEP_ALIVE_SECONDS)
        .describe(
          `How often to send a comment, by which a client can tell a hung daemon. Default: ${KEEP_ALIVE_SECONDS}`,
        ),
    })
    .partial(),
  headers: z.looseObject({
    'last-event-id': z
      .string()
      .regex(/^(\d{1,15}(-\d{1,15})?)?$/, 'Pass the `id` of the last event that you received')
      .optional(),
  }),
  response: { 200: eventSchema },
};

const frameOf = ({ id, event }: StoredEvent): string =>
  `id: ${id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

export function eventRoutes(app: App, { store }: ApiContext): void {
  const subscribers = new Set<ServerResponse>();
  app.addHook('preClose', async () => subscribers.forEach((response) => response.end()));

  app.get('/events', { schema, exposeHeadRoute: false }, async (request, reply) => {
    if (subscribers.size >= MAX_SUBSCRIBERS)
      throw new Problem(503, `There are already ${MAX_SUBSCRIBERS} subscribers. Close one.`);
    const { job_id, batch_id, keep_alive_seconds = KEEP_ALIVE_SECONDS } = request.query;
    const matchesFilter = (event: SluiceEvent): boolean =>
      (!job_id || event.job_id === job_id) && (!batch_id || event.batch_id === batch_id);
    const subject = job_id ? await findJob(store, job_id) : batch_id && (await findBatch(store, batch_id));
    const lastSeen = request.headers['last-event-id'];
    const after =
      lastSeen ||
      (subject ? `${Date.parse(subject.created_at) - 1}-${Number.MAX_SAFE_INTEGER}` : await store.events.latest());
    const hasGap = lastSeen && (await store.events.hasGapAfter(lastSeen));

    const response = reply.hijack().raw;
    if (response.destroyed) return;
    const disconnected = new AbortController();
    const keepAlive = setInterval(() => response.write(': keep-alive\n\n'), 1000 * keep_alive_seconds);
    subscribers.add(response.once('close', () => disconnected.abort()).on('error', () => disconnected.abort()));
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store',
      'x-accel-buffering': 'no',
    });
    response.write(': connected\n\n');
    if (hasGap) {
      const event = { type: 'events.missed', at: new Date().toISOString(), job_id: null, batch_id: null, data: {} };
      response.write(frameOf({ id: after, event }));
    }

    try {
      for await (const events of store.events.follow(after, disconnected.signal)) {
        const frames = events
          .filter(({ event }) => matchesFilter(event))
          .map(frameOf)
          .join('');
        // Waiting for `drain` leaves a slow client's backlog in Redis instead of buffering it in this process.
        if (frames && !response.write(frames)) await once(response, 'drain', { signal: disconnected.signal });
      }
    } catch (err) {
      request.log.debug({ err }, 'An event stream ended. Its client can resume from the last id');
    } finally {
      clearInterval(keepAlive);
      subscribers.delete(response);
      response.end();
    }
  });
}
