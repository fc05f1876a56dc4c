import { z } from 'zod';
import { nextTick } from '../../jobs/cron.ts';
import {
  type DescribedSchedule,
  describedScheduleSchema,
  MAX_SCHEDULES,
  scheduleInputSchema,
  scheduleName,
  withDescription,
} from '../../jobs/schedule.ts';
import { validateSchedule } from '../../planning/scheduler.ts';
import type { ApiContext, App } from '../context.ts';
import { requireRetryTargets } from '../lookup.ts';
import { pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const tags = ['schedules'];
const params = z.object({ name: scheduleName });
const response = { 200: describedScheduleSchema };
/** Schedules must stay small, because every API process reads all of them four times a second. */
const MAX_BYTES = 1024 * 1024;

export function scheduleRoutes(app: App, context: ApiContext): void {
  const { config, store } = context;

  async function find(name: string): Promise<DescribedSchedule> {
    const schedule = await store.schedules.get(name);
    if (schedule) return withDescription(schedule.view);
    throw new Problem(404, `There is no schedule "${name}". Check the name. It may have been deleted.`);
  }

  app.get(
    '/schedules',
    {
      schema: {
        summary: 'List schedules, by name',
        tags,
        querystring: pageQuery,
        response: { 200: pageOf(describedScheduleSchema) },
      },
    },
    async ({ query }) => {
      const { after = 0, limit } = pageRequest(query);
      const all = await store.schedules.list();
      return pageBody({
        items: all.slice(after, after + limit).map(({ view }) => withDescription(view)),
        next: all.length > after + limit ? after + limit : undefined,
      });
    },
  );

  app.get(
    '/schedules/:name',
    { schema: { summary: 'Read a schedule, with its next and last runs', tags, params, response } },
    (request) => find(request.params.name),
  );

  app.put(
    '/schedules/:name',
    { schema: { summary: 'Create or replace a schedule', tags, params, body: scheduleInputSchema, response } },
    async (request) => {
      const { name } = request.params;
      const spec = { ...request.body, timezone: request.body.timezone ?? config.timezone };
      if (Buffer.byteLength(JSON.stringify(spec)) > MAX_BYTES)
        throw new Problem(413, 'A schedule can be at most 1 MiB. Use `for_each` for a large batch.');
      const others = (await store.schedules.list()).filter((schedule) => schedule.name !== name);
      if (others.length >= MAX_SCHEDULES)
        throw new Problem(409, `There are already ${MAX_SCHEDULES} schedules. Delete one.`);
      await requireRetryTargets(store, spec.retry ?? {});
      await validateSchedule(context, spec);
      await store.schedules.put(name, spec, (now) => nextTick(spec, now));
      request.log.info({ schedule: name }, 'Schedule set');
      return find(name);
    },
  );

  app.delete(
    '/schedules/:name',
    { schema: { summary: 'Delete a schedule. Jobs that wait for its window are released', tags, params, response } },
    async (request) => {
      const schedule = await find(request.params.name);
      await store.schedules.delete(schedule.name);
      request.log.info({ schedule: schedule.name }, 'Schedule deleted');
      return schedule;
    },
  );
}
