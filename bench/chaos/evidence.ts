import { listAll } from '../../src/client/client.ts';
import type { Batch, Job } from '../../src/jobs/job.ts';
import type { Arena } from './faults.ts';
import type { Struck } from './havoc.ts';
import { type Search, search, searchFolder, strayFolders, strayHolds, strayKeys, strayProcesses } from './leftovers.ts';
import type { Part } from './model.ts';
import type { SeenCall } from './provider.ts';
import type { Commit, Repository } from './repository.ts';
import type { Site } from './site.ts';
import type { Diary } from './user.ts';
import { within } from './wait.ts';

export interface Event {
  type: string;
  at: number;
  jobId: string;
  data: { reason?: string; message?: string };
}

/** All that the checks go by. It is plain data, so that they can be tested on a doctored copy. */
export interface Evidence extends Diary {
  parts: Record<string, Part>;
  faults: Struck[];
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
  /** For the provider's key. */
  searches: Search[];
}

/** What a dead worker left is swept up within 75 s. */
const SWEEP_SECONDS = 90;

/** What is still there once Sluice has had time to clear up. */
async function lasting(find: () => string[] | Promise<string[]>): Promise<string[]> {
  let found: string[] = [];
  await within(SWEEP_SECONDS, async () => (found = await find()).length === 0, 250);
  return found;
}

/** Call it once the work is over. It ends by letting all of that expire. */
export async function gather(site: Site, arena: Arena, repository: Repository, faults: Struck[]): Promise<Evidence> {
  const { client, inspector, provider, user, workers } = arena;
  const pids = () => [process.pid, ...site.services.map(({ pid }) => pid)];
  const [processes, folders, holds] = await Promise.all([
    lasting(() => strayProcesses(site.home, pids())),
    lasting(() => strayFolders(workers.map(({ service }) => site.folder('data', service.name)))),
    lasting(async () => [...(await strayHolds(inspector)), ...(await openCalls(arena))]),
  ]);

  const [jobs, batches] = [await listAll<Job>(client, '/v1/jobs'), await listAll<Batch>(client, '/v1/batches')];
  const events = (await inspector.xrange('sluice:events', '-', '+')).map(toEvent);
  const branches = batches.flatMap(({ branch }) => branch ?? []);

  await user.dropTheDead();
  await arena.endRetention();
  const keys = await lasting(() => strayKeys(inspector));

  return {
    ...user.diary,
    parts: provider.parts,
    faults,
    calls: provider.ledger(),
    jobs,
    batches,
    events,
    commits: Object.fromEntries(branches.map((branch) => [branch, repository.commitsOn(branch)])),
    untouched: { before: repository.atFirst, after: repository.describe(branches) },
    crashes: site.services.flatMap(({ crashes }) => crashes),
    leftovers: { processes, folders, holds, keys },
    searches: [
      ...['logs', 'redis'].flatMap((name) => searchFolder(site.folder(name), site.providerKey)),
      search('the API’s replies', JSON.stringify([jobs, batches]), site.providerKey),
    ],
  };
}

async function openCalls({ client }: Arena): Promise<string[]> {
  const limits = JSON.stringify(await client('GET', '/v1/limits'));
  return limits.match(/"in_flight":[1-9]\d*/g) ?? [];
}

function toEvent([id, [, type = '', , jobId = '', , , , data]]: [string, string[]]): Event {
  return { type, at: Number.parseInt(id, 10), jobId, data: JSON.parse(data || '{}') as Event['data'] };
}
