import { z } from 'zod';
import { fleetLimitsOf } from '../../config/fleet.ts';
import { name } from '../../jobs/fields/settings.ts';
import { dailyBudgetsSchema, ratesSchema } from '../../jobs/rates.ts';
import { ValidationError, type ValidationIssue } from '../../jobs/validation.ts';
import { JobValidator } from '../../planning/job-validator.ts';
import { limitsViewSchema, readLimits } from '../../reports/limits.ts';
import type { ApiContext, App } from '../context.ts';
import { Problem } from '../problem.ts';

type Nullish<Shape extends z.ZodRawShape> = { [Name in keyof Shape]: z.ZodOptional<z.ZodNullable<Shape[Name]>> };

/** An object in which any field may be left out, or be null. */
function patchOf<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Nullish<Shape>, z.core.$strict> {
  const fields = Object.entries(shape).map(([field, type]) => [field, z.nullish(type)]);
  return z.strictObject(Object.fromEntries(fields) as Nullish<Shape>);
}

const providerPatch = patchOf({ ...ratesSchema.shape, models: z.record(name, patchOf(ratesSchema.shape).nullable()) });
const patchSchema = patchOf({
  max_concurrent: z.int().positive(),
  paused: z.boolean(),
  ...dailyBudgetsSchema.shape,
  providers: z.record(z.string(), providerPatch.nullable()),
});

const tags = ['limits'];
const response = { 200: limitsViewSchema };
const description = 'Changes apply at once and survive restarts. Null resets a limit to the value in the config file.';
const probeRoute = {
  summary: 'Try a parked provider now',
  description:
    'The next call is sent as a probe, and the provider resumes if it succeeds. Any long pause after a 429 or 529 also ends.',
  tags,
  params: z.object({ name: z.string() }),
  response,
};

export function limitRoutes(app: App, { config, store }: ApiContext): void {
  const noSuchProvider = (given: string): string =>
    `There is no provider "${given}". Known providers: ${[...config.providers.keys()].join(', ') || 'none'}`;

  function issuesOf({ providers, daily_budget_usd }: z.infer<typeof patchSchema>): ValidationIssue[] {
    const { provider, model } = config.defaults;
    const unknown = Object.entries(providers ?? {}).filter(
      ([given, patch]) => patch !== null && !config.providers.has(given),
    );
    const unpriced =
      typeof daily_budget_usd === 'number' && provider && model
        ? new JobValidator(config).unpriced([{ provider, model }])
        : [];
    return [
      ...unknown.map(([given]) => ({ path: ['providers', given], detail: noSuchProvider(given) })),
      ...unpriced.map((detail) => ({ path: ['daily_budget_usd'], detail })),
    ];
  }

  app.get('/limits', { schema: { summary: 'Read the limits, and how much of each is left', tags, response } }, () =>
    readLimits(store, config),
  );

  app.patch(
    '/limits',
    { schema: { summary: 'Change limits, pause or resume', description, tags, body: patchSchema, response } },
    async (request) => {
      const issues = issuesOf(request.body);
      if (issues.length > 0) throw new ValidationError(issues);
      await store.limits.override(request.body, fleetLimitsOf(config));
      // A user who resumes after topping up a quota should not have to wait for the next probe.
      if (request.body.paused === false)
        await Promise.all([...config.providers.keys()].map((provider) => store.calls.probeNow(provider)));
      request.log.info({ change: request.body }, 'Limits changed');
      return readLimits(store, config);
    },
  );

  app.post('/providers/:name/probe', { schema: probeRoute }, async ({ params: { name: provider }, log }) => {
    if (!config.providers.has(provider)) throw new Problem(404, noSuchProvider(provider));
    await store.calls.probeNow(provider);
    log.info({ provider }, 'Probe requested');
    return readLimits(store, config);
  });
}
