import { z } from 'zod';
import { createCalendar } from '../../gate/calendar.ts';
import { attentionItemSchema } from '../../jobs/attention.ts';
import { historySchema, RANGE_NAMES } from '../../jobs/history.ts';
import { JOB_STATES, WAITS } from '../../jobs/states.ts';
import { MAX_BATCHES, readAttention } from '../../reports/attention.ts';
import type { ApiContext, App } from '../context.ts';

const tags = ['fleet'];

const overviewSchema = z.object({
  at: z.iso.datetime().describe('The daemon’s current time, for countdowns'),
  notice: z.string().nullable().describe('The configured `dashboard_notice`'),
  workers: z.int(),
  counts: z.record(z.enum(JOB_STATES), z.int()).describe('All retained jobs by state, including subagents'),
  waiting: z.record(z.enum(WAITS), z.int()).describe('Queued jobs, and running jobs that wait at the gate'),
  dead_letters: z.int(),
});
export type Overview = z.infer<typeof overviewSchema>;

const overviewRoute = { summary: 'Count jobs by state and by wait reason', tags, response: { 200: overviewSchema } };
const attentionRoute = {
  summary: 'List what holds up work, or waits for a person',
  description: `The list is empty if nothing does. It names at most ${MAX_BATCHES} batches, the newest first.`,
  tags,
  response: { 200: z.object({ items: z.array(attentionItemSchema) }) },
};
const historyRoute = {
  summary: 'Read tokens, spend and model calls over time',
  tags,
  querystring: z.strictObject({ range: z.enum(RANGE_NAMES).default('1h') }),
  response: { 200: historySchema },
};

export function overviewRoutes(app: App, { config, store }: ApiContext): void {
  const calendar = createCalendar(config.timezone);

  app.get('/overview', { schema: overviewRoute }, async () => {
    const { workers, jobs, waiting, dead_letters } = await store.maintenance.readMetrics(calendar.dayAt(Date.now()));
    const notice = config.dashboard_notice ?? null;
    return { at: new Date().toISOString(), notice, workers, counts: jobs, waiting, dead_letters: dead_letters.size };
  });

  app.get('/attention', { schema: attentionRoute }, async () => ({ items: await readAttention(store, config) }));

  app.get('/history', { schema: historyRoute }, ({ query }) => store.history.read(query.range));
}
