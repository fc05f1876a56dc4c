import type { Overview } from '../../api/routes/overview.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { FailureGroup } from '../../jobs/failures.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import type { PublishOptions, PublishRequest } from '../../jobs/publication.ts';
import type { LimitsView } from '../../reports/limits.ts';
import { readCheckout } from '../checkout.ts';
import { type Client, listFailures } from '../client.ts';
import { pathOf } from '../ids.ts';
import { type Circumstances, type DaemonState, nextSteps, nextStepsForJob } from './next-steps.ts';
import { retryGroupStep } from './retry-steps.ts';
import { type Step, step, without } from './steps.ts';

async function fetchDaemonState(client: Client): Promise<DaemonState> {
  const [{ paused }, { workers }] = await Promise.all([
    client<LimitsView>('GET', '/v1/limits'),
    client<Overview>('GET', '/v1/overview'),
  ]);
  return { isPaused: paused, workers };
}

const fetchLastPublishRequest = async (client: Client, id: string): Promise<PublishRequest | undefined> =>
  (await client<PublishOptions>('GET', `${pathOf(id)}/publish`)).last_request ?? undefined;

/** Returns the next steps for a batch or job. It fetches what they depend on, unless that is `known`. */
export async function fetchNextSteps(
  client: Client,
  subject: Batch | Job | string,
  known: Circumstances = {},
): Promise<Step[]> {
  const item = typeof subject === 'string' ? await client<Batch | Job>('GET', pathOf(subject)) : subject;
  // The command has done its work by now, so it must not fail because its next steps could not be read.
  return fetchStepsFor(client, item, known).catch((error: unknown) => {
    if (!(error instanceof SetupError)) throw error;
    return [step.standing(item.id)];
  });
}

async function fetchStepsFor(client: Client, item: Batch | Job, known: Circumstances): Promise<Step[]> {
  const daemon = item.state === 'running' || item.state === 'queued' ? await fetchDaemonState(client) : undefined;
  if (!('counts' in item)) {
    const batch = item.batch_id === null ? undefined : await client<Batch>('GET', pathOf(item.batch_id));
    return nextStepsForJob(item, batch, daemon);
  }

  const { id, state, branch, counts } = item;
  const repo = item.defaults?.repo ?? item.repo;
  const failures = known.failures ?? (state === 'incomplete' && counts.dead > 0 ? await listFailures(client, id) : []);
  const checkout = repo && branch && !daemon ? readCheckout(repo, branch, process.cwd()) : undefined;
  const published = item.publication && (await fetchLastPublishRequest(client, id));
  return nextSteps(item, { ...known, failures, daemon, checkout, published });
}

/** After an action on a job, the next steps are those of its batch. */
export const fetchStepsAfter = async (client: Client, { batch_id }: Job): Promise<Step[]> =>
  batch_id === null ? [step.overview()] : fetchNextSteps(client, batch_id);

/** Once the failures have been read, the next step is to retry the largest group, unless the batch is cancelled. */
export async function fetchStepsAfterFailures(client: Client, batch: Batch, failures: FailureGroup[]): Promise<Step[]> {
  const retry =
    batch.state === 'cancelled' ? [] : failures.slice(0, 1).map((largest) => retryGroupStep(batch, largest));
  return [...retry, ...without(await fetchNextSteps(client, batch, { failures: [] }), step.failures(batch.id))];
}
