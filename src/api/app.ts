import { type FastifyBaseLogger, fastify, LogController } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { LIMITS } from '../jobs/limits.ts';
import { ValidationError, validate } from '../jobs/validation.ts';
import { requireToken } from './auth.ts';
import { parseBody } from './body.ts';
import type { ApiContext, App } from './context.ts';
import { registerOpenApi } from './openapi.ts';
import { noSuchRoute, rejectMalformedRequest, sendProblem } from './problem.ts';
import { batchRoutes } from './routes/batches.ts';
import { clientKeyRoutes, gatewayRoutes } from './routes/client-keys.ts';
import { conversationRoutes } from './routes/conversation.ts';
import { dashboardRoutes } from './routes/dashboard.ts';
import { deadLetterRoutes } from './routes/dead-letters.ts';
import { eventRoutes } from './routes/events.ts';
import { healthRoutes } from './routes/health.ts';
import { jobActionRoutes } from './routes/job-actions.ts';
import { jobRoutes } from './routes/jobs.ts';
import { limitRoutes } from './routes/limits.ts';
import { overviewRoutes } from './routes/overview.ts';
import { publishRoutes } from './routes/publish.ts';
import { receiverRoutes } from './routes/receivers.ts';
import { reportRoutes } from './routes/report.ts';
import { reviewRoutes } from './routes/review.ts';
import { scheduleRoutes } from './routes/schedules.ts';
import { signInCodeRoute, signInRoute } from './routes/sign-in.ts';
import { submitRoutes } from './routes/submit.ts';
import { syncRoutes } from './routes/sync.ts';
import { timelineRoutes } from './routes/timeline.ts';
import { createSignIn } from './sign-in.ts';

const V1_ROUTES = [
  submitRoutes,
  jobRoutes,
  conversationRoutes,
  jobActionRoutes,
  batchRoutes,
  syncRoutes,
  reportRoutes,
  reviewRoutes,
  publishRoutes,
  timelineRoutes,
  eventRoutes,
  deadLetterRoutes,
  scheduleRoutes,
  limitRoutes,
  clientKeyRoutes,
  overviewRoutes,
  receiverRoutes,
];

/** Builds the HTTP API. The caller starts listening. */
export async function buildApp(context: ApiContext, token: string, log: FastifyBaseLogger): Promise<App> {
  const app = fastify({
    loggerInstance: log,
    // Request logs are off because polling clients would flood them. Routes log the changes that they make.
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: LIMITS.bodyBytes,
    return503OnClosing: false,
    frameworkErrors: sendProblem,
    clientErrorHandler: rejectMalformedRequest,
  }).withTypeProvider<ZodTypeProvider>();

  app.setValidatorCompiler<z.ZodType>(({ schema }) => (input) => {
    const { value, issues } = validate(schema, input ?? {});
    return issues ? { error: new ValidationError(issues) } : { value };
  });
  // Response schemas only type the handlers and feed the documentation. Validating every response would be slow.
  app.setSerializerCompiler(() => (body) => JSON.stringify(body));
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, parseBody);
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(noSuchRoute);
  app.addHook('onRequest', async (request, reply) => {
    reply.header('x-content-type-options', 'nosniff');
    // Responds before the body is parsed, so that an unknown route cannot make the server parse an unauthenticated
    // body.
    if (request.is404 && !request.url.startsWith('/v1/')) noSuchRoute(request);
  });

  await registerOpenApi(app);
  healthRoutes(app, context);
  gatewayRoutes(app, context);
  const signIn = createSignIn(token, context.store.signInCodes);
  signInRoute(app, signIn);
  await app.register(dashboardRoutes);
  await app.register(
    async (v1: App) => {
      v1.addHook('onRequest', requireToken(token, signIn));
      // Rejects unknown query parameters, because ignoring a misspelled one, such as `dry_run`, could spend money.
      v1.addHook('onRoute', (route) => {
        route.schema = { querystring: z.strictObject({}), ...route.schema };
      });
      v1.setNotFoundHandler(noSuchRoute);
      for (const routes of V1_ROUTES) routes(v1, context);
      signInCodeRoute(v1, signIn);
    },
    { prefix: '/v1' },
  );
  return app;
}
