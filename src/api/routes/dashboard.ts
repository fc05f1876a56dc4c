import fastifyStatic from '@fastify/static';
import { inPackage } from '../../config/package.ts';
import type { App } from '../context.ts';
import { noSuchRoute } from '../problem.ts';

const ROOT = inPackage('dist/web');

/** web/app.tsx routes these in the browser. */
const PAGES = [
  '/',
  '/batches',
  '/batches/:id',
  '/batches/:id/review',
  '/jobs',
  '/jobs/:id',
  '/dead-letters',
  '/schedules',
  '/client-keys',
  '/notifications',
];

/** The dashboard shows text that agents wrote. If any were rendered as markup, it could not run or send requests. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const schema = { hide: true };

/** Serves the dashboard's static files. They contain no secrets, so they need no token. */
export async function dashboardRoutes(app: App): Promise<void> {
  app.addHook('onRequest', async (_request, reply) => {
    reply.headers({ 'content-security-policy': CONTENT_SECURITY_POLICY, 'referrer-policy': 'no-referrer' });
  });
  // Assets can be cached indefinitely, because each name contains a digest of the content.
  await app.register(fastifyStatic, { root: `${ROOT}/assets`, prefix: '/assets/', maxAge: '1y', immutable: true });

  for (const page of PAGES) {
    app.get(page, { schema }, (request, reply) => {
      // A client that does not accept HTML has forgotten the /v1 prefix, so it gets a 404 instead of the page.
      if (page !== '/' && !request.headers.accept?.includes('text/html')) noSuchRoute(request);
      return reply.header('vary', 'accept').sendFile('index.html', ROOT, { maxAge: 0, immutable: false });
    });
  }
}
