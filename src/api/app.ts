import { type FastifyBaseLogger, fastify, LogController } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { LIMITS } from '../jobs/limits.ts';
import { ValidationError, validate } from '../jobs/validation.ts';
import { requireToken } from './auth.ts';
import { parseBody } from './body.ts';
import type { ApiContext, App } from './context.ts';
import { registerOpenApi } from './openapi.ts';
import { noSuchRoute, refuseMalformed, sendProblem } from './problem.ts';
import { batchRoutes } from './routes/batches.ts';
import { conversationRoutes } from './routes/conversation.ts';
import { dashboardRoutes } from './routes/dashboard.ts';
import { deadLetterRoutes } from './routes/dead-letters.ts';
import { eventRoutes } from './routes/events.ts';
import { healthRoutes } from './routes/health.ts';
import { jobRoutes } from './routes/jobs.ts';
import { limitRoutes } from './routes/limits.ts';
import { overviewRoutes } from './routes/overview.ts';
import { reportRoutes } from './routes/report.ts';
import { scheduleRoutes } from './routes/schedules.ts';
import { signInCodeRoute, signInRoute } from './routes/sign-in.ts';
import { submitRoutes } from './routes/submit.ts';
import { timelineRoutes } from './routes/timeline.ts';
import { undoRoutes } from './routes/undo.ts';
import { createSignIn } from './sign-in.ts';

const V1_ROUTES = [
  submitRoutes,
  jobRoutes,
  conversationRoutes,
  undoRoutes,
  batchRoutes,
  reportRoutes,
  timelineRoutes,
  eventRoutes,
  deadLetterRoutes,
  scheduleRoutes,
  limitRoutes,
  overviewRoutes,
];

/** The API, ready to listen. */
export async function buildApp(context: ApiContext, token: string, log: FastifyBaseLogger): Promise<App> {
  const app = fastify({
    loggerInstance: log,
    // A client that polls would drown everything else. Routes log what changes.
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: LIMITS.bodyBytes,
    return503OnClosing: false,
    frameworkErrors: sendProblem,
    clientErrorHandler: refuseMalformed,
  }).withTypeProvider<ZodTypeProvider>();

  app.setValidatorCompiler<z.ZodType>(({ schema }) => (input) => {
    const { value, issues } = validate(schema, input ?? {});
    return issues ? { error: new ValidationError(issues) } : { value };
  });
  // Response schemas type the handlers and the documentation. Checking every answer against them would only cost time.
  app.setSerializerCompiler(() => (answer) => JSON.stringify(answer));
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, parseBody);
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(noSuchRoute);
  app.addHook('onRequest', async (request, reply) => {
    reply.header('x-content-type-options', 'nosniff');
    // Otherwise anyone could have a body parsed, by sending it to a route that does not exist.
    if (request.is404 && !request.url.startsWith('/v1/')) noSuchRoute(request);
  });

  await registerOpenApi(app);
  healthRoutes(app, context);
  const signIn = createSignIn(token, context.store.signInCodes);
  signInRoute(app, signIn);
  await app.register(dashboardRoutes);
  await app.register(
    async (v1: App) => {
      v1.addHook('onRequest', requireToken(token, signIn));
      // An option that is misspelt, and so ignored, could spend money.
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
