import fastifyStatic from '@fastify/static';
import { inPackage } from '../../config/package.ts';
import type { App } from '../context.ts';
import { noSuchRoute } from '../problem.ts';

const ROOT = inPackage('dist/web');

/** web/app.tsx routes these in the browser. */
const PAGES = ['/', '/batches', '/batches/:id', '/jobs', '/jobs/:id', '/dead-letters', '/schedules'];

/** The page shows what agents wrote. Should any of it ever pass for markup, it still could not run or call out. */
const POLICY = [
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

/** The dashboard's own files, which hold no secret and so need no token. */
export async function dashboardRoutes(app: App): Promise<void> {
  app.addHook('onRequest', async (_request, reply) => {
    reply.headers({ 'content-security-policy': POLICY, 'referrer-policy': 'no-referrer' });
  });
  // An asset's name has a digest of its content.
  await app.register(fastifyStatic, { root: `${ROOT}/assets`, prefix: '/assets/', maxAge: '1y', immutable: true });

  for (const page of PAGES) {
    app.get(page, { schema }, (request, reply) => {
      // A program that asks for /jobs has left out /v1, and should hear so.
      if (page !== '/' && !request.headers.accept?.includes('text/html')) noSuchRoute(request);
      return reply.header('vary', 'accept').sendFile('index.html', ROOT, { maxAge: 0, immutable: false });
    });
  }
}
