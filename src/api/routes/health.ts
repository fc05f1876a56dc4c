import { z } from 'zod';
import { createMetrics, METRICS_CONTENT_TYPE } from '../../metrics/metrics.ts';
import type { ApiContext, App } from '../context.ts';

const unauthenticated = { tags: ['health'], security: [] };
const response = { 200: z.object({ status: z.literal('ok') }) };
const OK = { status: 'ok' } as const;

/** The health checks and the metrics, which need no token. */
export function healthRoutes(app: App, { store, config }: ApiContext): void {
  const metrics = createMetrics(store, config);
  app.addHook('onReady', () =>
    metrics.reserveLabels().catch((err: unknown) => app.log.warn({ err }, 'Could not reserve labels for the metrics')),
  );

  app.get(
    '/healthz',
    { schema: { ...unauthenticated, summary: 'Check that the process is up', response } },
    async () => OK,
  );

  app.get(
    '/readyz',
    {
      schema: {
        ...unauthenticated,
        summary: 'Check that jobs can be submitted. 503 while Redis is unavailable',
        response,
      },
    },
    async () => {
      await store.ping();
      return OK;
    },
  );

  app.get(
    '/metrics',
    {
      schema: { ...unauthenticated, summary: 'Read Prometheus metrics for the whole fleet', produces: ['text/plain'] },
    },
    async (_request, reply) => {
      const text = await metrics.scrape();
      return reply.type(METRICS_CONTENT_TYPE).send(text);
    },
  );
}
