import { BadRequestError, type Client, listAll } from '../../../client/client.ts';
import { counted } from '../../../client/format.ts';
import { step } from '../../../client/next-steps/steps.ts';
import { SetupError } from '../../../config/setup-error.ts';
import { type DescribedSchedule, scheduleName } from '../../../jobs/schedule.ts';
import { validate } from '../../../jobs/validation.ts';
import { validationError } from '../../batch-file/batch-file.ts';
import { describeSchedule, scheduleTable } from '../../format/describe-schedule.ts';
import { printSteps } from '../../format/next-steps.ts';
import { type JsonOption, printNote, printResult } from '../../format/output.ts';
import { type AddOptions, buildScheduleRequest } from './request.ts';

/** Validating a batch may first have to fetch a large repository. */
const timeoutMs = 300_000;

const schedulesOf = (client: Client): Promise<DescribedSchedule[]> =>
  listAll<DescribedSchedule>(client, '/v1/schedules');

function pathOf(name: string): string {
  const [issue] = validate(scheduleName, name).issues ?? [];
  if (issue) throw new SetupError(`"${name}" cannot be a schedule’s name. ${issue.detail}.`);
  return `/v1/schedules/${encodeURIComponent(name)}`;
}

async function find(client: Client, name: string): Promise<DescribedSchedule> {
  const found = (await schedulesOf(client)).find((schedule) => schedule.name === name);
  if (!found) throw new SetupError(`There is no schedule "${name}". \`sluice schedule list\` shows them.`);
  return found;
}

export async function add(client: Client, name: string, options: AddOptions): Promise<void> {
  const path = pathOf(name);
  const { body, warnings, formatIssue } = await buildScheduleRequest(options);
  for (const warning of warnings) printNote(`Warning: ${warning}`);
  const isNew = (await schedulesOf(client)).every((schedule) => schedule.name !== name);
  const schedule = await client<DescribedSchedule>('PUT', path, body, { timeoutMs }).catch((error: unknown) => {
    throw error instanceof BadRequestError ? validationError([...new Set(error.issues.map(formatIssue))]) : error;
  });
  printResult(options, schedule, `${isNew ? 'Added' : 'Replaced'} ${describeSchedule(schedule).join('\n')}`);
  printSteps(options, [step.schedule(name)]);
}

export async function list(client: Client, options: JsonOption): Promise<void> {
  const items = await schedulesOf(client);
  const lines = items.length > 0 ? scheduleTable(items) : ['There are no schedules.'];
  printResult(options, { items }, ...lines);
  printSteps(options, [items[0] ? step.schedule(items[0].name) : step.nightlyRetry()]);
}

export async function show(client: Client, name: string, options: JsonOption): Promise<void> {
  const schedule = await find(client, name);
  printResult(options, schedule, ...describeSchedule(schedule));
  const submitted = schedule.last_run?.batch_id;
  printSteps(options, [submitted ? step.status('See the batch of its last run', submitted) : step.overview()]);
}

export async function remove(client: Client, name: string, options: JsonOption): Promise<void> {
  await find(client, name);
  const schedule = await client<DescribedSchedule>('DELETE', pathOf(name));
  const freed = schedule.waiting > 0 ? ` ${counted(schedule.waiting, 'job')} that waited for it can run now.` : '';
  printResult(options, schedule, `Removed ${name}.${freed}`);
  printSteps(options, [step.overview()]);
}
