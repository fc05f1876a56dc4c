import { z } from 'zod';
import { LIMITS } from '../../jobs/limits.ts';
import { overlay } from '../../jobs/settings.ts';
import { REASONS } from '../../jobs/states.ts';
import { commonFieldsSchema, type JobSpec } from '../../jobs/submission.ts';
import type { DeadLetter } from '../../store/dead-letters.ts';
import type { ApiContext, App } from '../context.ts';
import { findBatch, findJob, idOf } from '../lookup.ts';
import { badRequest } from '../problem.ts';
import { Vetting } from '../vetting.ts';

const retrySchema = z
  .strictObject({
    job_ids: z.array(idOf('job')).max(10_000),
    batch_id: idOf('batch'),
    reasons: z.array(z.enum(REASONS)),
    all: z.boolean(),
    limit: z.int().positive(),
    from: z
      .enum(['checkpoint', 'files', 'scratch'])
      .describe('Keep the conversation and the files (the default), only the files, or neither'),
    message: z
      .string()
      .regex(/\S/, 'Write something, or leave it out')
      .max(LIMITS.promptLength)
      .describe('For the agent'),
    overrides: commonFieldsSchema.omit({ repo: true, base: true, branch: true, run_at: true }),
  })
  .partial()
  .refine(
    (body) => body.all || body.job_ids || body.batch_id || body.reasons,
    'Choose jobs with `job_ids`, `batch_id`, `reasons` or `all: true`',
  )
  .superRefine(({ from = 'checkpoint', overrides = {} }, context) => {
    for (const field of ['prompt', 'agent'].filter((name) => name in overrides && from === 'checkpoint')) {
      const message = `A conversation keeps the ${field} that it began with. Set \`from\` to "files" or "scratch", or send a \`message\``;
      context.addIssue({ code: 'custom', path: ['overrides', field], message });
    }
  });

const schema = {
  summary: 'Give dead jobs fresh attempts and turns',
  description: 'A job is chosen if it is dead and matches every selector that is given.',
  tags: ['dead letters'],
  body: retrySchema,
  response: { 200: z.object({ retried: z.int() }) },
};

export function deadLetterRoutes(app: App, { config, store }: ApiContext): void {
  app.post('/dead-letters/retry', { schema }, async (request) => {
    const { job_ids, batch_id, reasons, limit = Infinity, from = 'checkpoint', message, overrides = {} } = request.body;
    const ids = job_ids && [...new Set(job_ids)];
    for (const id of ids ?? []) await findJob(store, id);
    if (batch_id) await findBatch(store, batch_id);

    // Every job is checked before any is retried, so that a bad override changes nothing.
    const vetting = new Vetting(config);
    const hasDailyUsdBudget = (await store.limits.read())?.inForce.daily_budget_usd !== undefined;
    const batchHasUsdBudget = new Map<string | null, boolean>([[null, false]]);
    const chosen: [DeadLetter, JobSpec][] = [];
    for await (const letter of store.deadLetters.find({ ids, batchId: batch_id })) {
      if (reasons && !reasons.some((reason) => reason === letter.job.last_error?.reason)) continue;
      const spec = overlay(letter.spec, overrides) as JobSpec;
      if (Object.keys(overrides).length > 0) {
        const owner = letter.job.batch_id;
        if (owner && !batchHasUsdBudget.has(owner))
          batchHasUsdBudget.set(owner, (await findBatch(store, owner)).budget_usd !== undefined);
        const faults = vetting.faultsOf(spec, hasDailyUsdBudget || batchHasUsdBudget.get(owner) === true);
        if (faults.length > 0)
          throw badRequest(faults.map(({ path, detail }) => ({ path: ['overrides', ...path], detail })));
      }
      if (chosen.push([letter, spec]) >= limit) break;
    }

    let retried = 0;
    for (const [letter, spec] of chosen) {
      if (await store.deadLetters.revive(letter, { from, spec, message })) retried += 1;
    }
    if (batch_id && !job_ids && !reasons) await store.batches.recheck(batch_id);
    request.log.info({ retried, batch_id }, 'Dead jobs retried');
    return { retried };
  });
}
