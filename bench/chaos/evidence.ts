import { listAll } from '../../src/client/client.ts';
import type { Batch, Job } from '../../src/jobs/job.ts';
import type { FaultContext } from './faults.ts';
import type { InjectedFault } from './injector.ts';
import {
  leakedFolders,
  leakedHolds,
  leakedKeys,
  leakedProcesses,
  type Search,
  search,
  searchFolder,
} from './leftovers.ts';
import type { TaskScript } from './model.ts';
import type { SeenCall } from './provider.ts';
import type { Commit } from './repository.ts';
import type { Testbed } from './testbed.ts';
import type { Observations } from './user.ts';
import { within } from './wait.ts';

export interface Event {
  type: string;
  at: number;
  jobId: string;
  data: { reason?: string; message?: string };
}

/** The input of the checks. It is plain data, so that they can be tested on a modified copy. */
export interface Evidence extends Observations {
  scripts: Record<string, TaskScript>;
  faults: InjectedFault[];
  calls: SeenCall[];
  jobs: Job[];
  batches: Batch[];
  events: Event[];
  /** By result branch. */
  commits: Record<string, Commit[]>;
  /** The rest of the user's repository. */
  untouched: { before: string; after: string };
  crashes: string[];
  leftovers: Record<'processes' | 'folders' | 'holds' | 'keys', string[]>;
  /** The results of searching for the provider's key. */
  searches: Search[];
}

/** Sluice cleans up after a dead worker within 75 s. */
const SWEEP_SECONDS = 90;

/** Returns what `find` still finds after Sluice has had time to clean up. */
async function remainingAfterCleanup(find: () => string[] | Promise<string[]>): Promise<string[]> {
  let found: string[] = [];
  await within(SWEEP_SECONDS, async () => (found = await find()).length === 0, 250);
  return found;
}

/** Collects the evidence once all work has ended. Its last step expires that work, to check retention. */
export async function collectEvidence(
  testbed: Testbed,
  context: FaultContext,
  faults: InjectedFault[],
): Promise<Evidence> {
  const { client, inspector, provider, user, repository, workers, supervised } = context;
  const pids = () => [process.pid, supervised?.pid, ...testbed.services.map(({ pid }) => pid)];
  const [processes, folders, holds] = await Promise.all([
    remainingAfterCleanup(() => leakedProcesses(testbed.home, pids())),
    remainingAfterCleanup(() =>
      leakedFolders(
        [...workers, ...(supervised ? [supervised] : [])].map(({ service }) => testbed.folder('data', service.name)),
      ),
    ),
    remainingAfterCleanup(async () => [...(await leakedHolds(inspector)), ...(await openCalls(context))]),
  ]);

  const [jobs, batches] = [await listAll<Job>(client, '/v1/jobs'), await listAll<Batch>(client, '/v1/batches')];
  const events = (await inspector.xrange('sluice:events', '-', '+')).map(toEvent);
  const branches = batches.flatMap(({ branch }) => branch ?? []);

  await user.cancelIncompleteBatches();
  await context.endRetention();
  const keys = await remainingAfterCleanup(() => leakedKeys(inspector));

  return {
    ...user.observations,
    scripts: provider.scripts,
    faults,
    calls: provider.ledger(),
    jobs,
    batches,
    events,
    commits: Object.fromEntries(branches.map((branch) => [branch, repository.commitsOn(branch)])),
    untouched: { before: repository.initialState, after: repository.describe(branches) },
    crashes: testbed.services.flatMap(({ crashes }) => crashes),
    leftovers: { processes, folders, holds, keys },
    searches: [
      ...['logs', 'redis'].flatMap((name) => searchFolder(testbed.folder(name), testbed.providerKey)),
      search('the API’s replies', JSON.stringify([jobs, batches]), testbed.providerKey),
    ],
  };
}

async function openCalls({ client }: FaultContext): Promise<string[]> {
  const limits = JSON.stringify(await client('GET', '/v1/limits'));
  return limits.match(/"in_flight":[1-9]\d*/g) ?? [];
}

function toEvent([id, [, type = '', , jobId = '', , , , data]]: [string, string[]]): Event {
  return { type, at: Number.parseInt(id, 10), jobId, data: JSON.parse(data || '{}') as Event['data'] };
}
