import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import { jsonSchemaTransform, jsonSchemaTransformObject } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { version } from '../config/package.ts';
import { batchSchema, eventSchema, jobSchema } from '../jobs/job.ts';
import type { App } from './context.ts';
import { problemSchema } from './problem.ts';

const PROBLEM = {
  description: 'What went wrong, as RFC 9457 has it',
  content: { 'application/problem+json': { schema: problemSchema } },
};

/** The objects that many routes answer with. Names give a generated client one type for each. */
const NAMED = { Job: jobSchema, Batch: batchSchema, Event: eventSchema, Problem: problemSchema };

/** Describes every route that is added after it, at /openapi.json and as a page at /docs. */
export async function registerOpenApi(app: App): Promise<void> {
  for (const [id, schema] of Object.entries(NAMED)) z.globalRegistry.add(schema, { id });

  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: {
        title: 'Sluice',
        version: version(),
        description: 'Runs large batches of AI subagents under a provider’s limits, and never throws paid work away.',
      },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transformObject: jsonSchemaTransformObject,
    transform: ({ schema, ...route }) =>
      jsonSchemaTransform({
        ...route,
        schema: { ...schema, response: { ...(schema?.response ?? { 200: z.string() }), default: PROBLEM } },
      }),
  });
  await app.register(swaggerUi, {
    routePrefix: '/docs',
    theme: { title: 'Sluice API' },
    uiConfig: { layout: 'BaseLayout' },
  });
  app.get('/openapi.json', { schema: { hide: true } }, async () => app.swagger());
}
