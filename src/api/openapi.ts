import swagger from '@fastify/swagger';
import { type FastifyInstance, fastify } from 'fastify';
import { jsonSchemaTransform, jsonSchemaTransformObject } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { version } from '../config/package.ts';
import { batchSchema, eventSchema, jobSchema } from '../jobs/job.ts';
import type { App } from './context.ts';
import { BODY_EXAMPLES } from './examples.ts';
import { noSuchRoute, problemSchema } from './problem.ts';

const PROBLEM = {
  description: 'An error, as RFC 9457 problem details',
  content: { 'application/problem+json': { schema: problemSchema } },
};

/** Schemas that many routes share. Naming them gives a generated client one type for each. */
const NAMED_SCHEMAS = { Job: jobSchema, Batch: batchSchema, Event: eventSchema, Problem: problemSchema };

/** Serves /openapi.json and /docs. They cover only the routes that are added after this call. */
export async function registerOpenApi(app: App): Promise<void> {
  for (const [id, schema] of Object.entries(NAMED_SCHEMAS)) z.globalRegistry.add(schema, { id });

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
    transform({ schema, ...rest }) {
      const response = { ...(schema?.response ?? { 200: z.string() }), default: PROBLEM };
      const described = jsonSchemaTransform({ ...rest, schema: { ...schema, response } });
      const example = BODY_EXAMPLES[`${String(rest.route.method)} ${rest.url}`];
      if (example) described.schema.body = { ...(described.schema.body as object), examples: [example] };
      dropUnicodePatterns(described.schema.params);
      return described;
    },
  });
  app.get('/openapi.json', { schema: { hide: true } }, async () => app.swagger());

  let docs: Promise<FastifyInstance> | undefined;
  for (const path of ['/docs', '/docs/*']) {
    app.get(path, { schema: { hide: true } }, async (request, reply) => {
      docs ??= buildDocs(app);
      const { method, url, headers } = request;
      const response = await (await docs).inject({ method: method as 'GET' | 'HEAD', url, headers });
      if (response.statusCode === 404) noSuchRoute(request);
      return reply.code(response.statusCode).headers(response.headers).send(response.rawPayload);
    });
  }
}

/** Swagger UI compiles a parameter's pattern without Unicode mode, so it would refuse to send any value. */
function dropUnicodePatterns(params: unknown): void {
  const { properties = {} } = (params ?? {}) as { properties?: Record<string, { pattern?: string }> };
  for (const property of Object.values(properties)) if (property.pattern?.includes('\\p{')) delete property.pattern;
}

/** Swagger UI is an app of its own, built on first use, because loading it would add a tenth to every start. */
async function buildDocs(api: App): Promise<FastifyInstance> {
  const { default: swaggerUi } = await import('@fastify/swagger-ui');
  const docs = fastify();
  await docs.register(swagger, { mode: 'static', specification: { document: api.swagger() as never } });
  await docs.register(swaggerUi, {
    routePrefix: '/docs',
    theme: { title: 'Sluice API' },
    uiConfig: { layout: 'BaseLayout' },
  });
  return docs;
}
