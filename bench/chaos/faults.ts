import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../src/simulator/types.ts';
import { LEASE_MS } from '../../workers/lease.ts';
import type { Fleet, Worker } from './fleet.ts';
import type { Provider } from './provider.ts';
import type { SeededRandom } from './random.ts';
import type { Repository } from './repository.ts';
import type { Service } from './service.ts';
import type { User } from './user.ts';
import { oversizedSubmission } from './workload.ts';

export interface FaultContext extends Fleet {
  provider: Provider;
  user: User;
  repository: Repository;
}

/** Injects a fault and returns its target. Returns undefined if it had no effect or no work was in progress. */
type Injector = (context: FaultContext, random: SeededRandom) => Promise<string | undefined>;

/** For each kind of write to Redis, a pattern that only its command matches. */
const WRITES = {
  submission: /"deadline":/,
  claim: /"jobs\/claim"/,
  admission: /"gate\/admit"/,
  settlement: /"gate\/settle"/,
  checkpoint: /"revision":/,
  children: /"max_descendants":/,
  proposal: /"landing":"/,
  landing: /"landed":/,
  outcome: /"fence":\d+,"state":"/,
  queueEntry: /bull:jobs:completed/,
};

const TWO_WEEKS_SECONDS = 14 * 86_400;
/** These say, in each wire format, that the limit is one token a minute. */
const WRONG_LIMITS = {
  'anthropic-ratelimit-input-tokens-limit': '1',
  'anthropic-ratelimit-input-tokens-remaining': '0',
  'x-ratelimit-limit-tokens': '1',
  'x-ratelimit-remaining-tokens': '0',
};
const WRONG_WAIT: Fault = {
  status: 429,
  headers: { 'retry-after': `${TWO_WEEKS_SECONDS}` },
  body: { error: { type: 'rate_limit_error', message: 'Wait.' } },
};

const hasWork = ({ workers }: FaultContext): boolean => workers.some((worker) => worker.isBusy());

/** Targets a busy worker. The last healthy worker is spared, so that work continues. */
const onWorker =
  (action: (service: Service, random: SeededRandom) => Promise<void>): Injector =>
  async ({ workers }, random) => {
    const healthy = workers.filter(({ service }) => service.isHealthy);
    const target = healthy.length > 1 && random.pick(healthy.filter((worker) => worker.isBusy()));
    if (!target) return undefined;
    await action(target.service, random);
    return target.service.name;
  };

const killing =
  (name: 'api' | 'redis', minMs: number, maxMs: number): Injector =>
  async (context, random) => {
    if (!context[name].isHealthy || !hasWork(context)) return undefined;
    await context[name].end('SIGKILL', random.between(minMs, maxMs));
    await context[name].up();
    return name;
  };

const onCall =
  (...faults: Fault[]): Injector =>
  async ({ provider }, random) =>
    (await provider.calls.next(() => true, random.pick(faults)))?.task;

const dropReply: Injector = async ({ proxy }, random) => {
  const [name, pattern] = random.pick(Object.entries(WRITES));
  const reply = await proxy.dropReply(pattern);
  return reply && !/^-[A-Z]+ /m.test(reply) ? name : undefined;
};

const flushScripts: Injector = async (context) => {
  if (!context.redis.isHealthy || !hasWork(context)) return undefined;
  await context.inspector.script('FLUSH');
  return 'redis';
};

const spendQuota: Injector = async ({ provider }, random) => {
  const first = await provider.calls.next(() => provider.hasQuota, 'quota');
  if (!first) return undefined;
  provider.hasQuota = false;
  await sleep(random.between(500, 2500));
  provider.hasQuota = true;
  return first.task;
};

/** Counts only if the job had received its final reply, and had not ended when the cancellation was sent. */
const raceCancel: Injector = async ({ provider, user }, random) => {
  const lands = ({ task = '' }): boolean => !task.includes('.') && provider.scripts[task]?.role !== 'unverifiable';
  const call = await provider.finalReplies.next(lands, undefined);
  const job = call?.task && (await user.running(call.task));
  if (!job) return undefined;
  await sleep(random.between(0, 900));
  const sentAt = Date.now();
  const { state, ended_at } = await user.cancel(job.id);
  if (ended_at && Date.parse(ended_at) < sentAt) return undefined;
  return state === 'cancelled' ? 'cancel won' : 'landing won';
};

const fillDisk: Injector = async ({ workers }, random) => {
  const canFill = ({ service, disk, hasWorkspace }: Worker) => service.isHealthy && !disk?.isFull && hasWorkspace();
  const { service, disk } = random.pick(workers.filter(canFill)) ?? {};
  await disk?.fill(random.between(300, 3000));
  return disk && service?.name;
};

const takeRepositoryAway: Injector = async ({ repository, workers }, random) => {
  if (repository.isAway || !workers.some((worker) => worker.hasWorkspace())) return undefined;
  await repository.takeAway(random.between(1000, 8000));
  return 'repository';
};

/** Strikes while one of the batch's jobs calls the model, so the batch has not ended. */
const removeLandedWork: Injector = async ({ provider, user, repository }, random) => {
  const branchOf = (task = '') => user.branches.get(task.replace(/-.*/, ''));
  const branch = branchOf((await provider.calls.next(({ task }) => branchOf(task) !== undefined, undefined))?.task);
  const commits = branch && !repository.isAway ? repository.commitsOn(branch) : [];
  if (!branch || commits.length === 0) return undefined;
  const commit = random.pick([undefined, 'main', `${random.pick(commits).id}^`]);
  return repository.reset(branch, commit) ? branch : undefined;
};

const sendWrongHeader: Injector = async (context, random) => {
  if (random.pick([true, false])) return onCall(WRONG_WAIT)(context, random);
  return (await context.provider.headers.next(() => true, WRONG_LIMITS)) ? 'provider' : undefined;
};

const freezeSupervised: Injector = async ({ supervised, provider }) => {
  if (!supervised || supervised.isFrozen || !provider.isCalledBy(supervised.service.name)) return undefined;
  return (await supervised.freeze()) ? supervised.service.name : undefined;
};

const writeLargeFile: Injector = async (context, random) => {
  if (!hasWork(context)) return undefined;
  const name = `large${random.between(0, 1e9)}`;
  return (await context.user.submit(oversizedSubmission(name, context.repository.path))).id;
};

/** Each kind of fault, with its share of 100. A run with fewer faults than kinds omits the last kinds. */
export const FAULTS = {
  'kill a worker': { share: 5, inject: onWorker((worker, random) => worker.end('SIGKILL', random.between(100, 1500))) },
  'freeze a worker': {
    share: 6,
    inject: onWorker((worker, random) => worker.freeze(random.between(300, LEASE_MS / 2))),
  },
  'freeze a worker past its lease': {
    share: 2,
    inject: onWorker((worker, random) => worker.freeze(LEASE_MS + random.between(0, 6000))),
  },
  'kill the API': { share: 2, inject: killing('api', 0, 1000) },
  'kill Redis': { share: 4, inject: killing('redis', 0, 1500) },
  'flush the scripts': { share: 10, inject: flushScripts },
  'drop the reply to a write': { share: 24, inject: dropReply },
  'cut a stream': { share: 14, inject: onCall('cut') },
  'hang a stream': { share: 7, inject: onCall('hang', 'silent') },
  'overload the provider': { share: 2, inject: onCall('overloaded', 'stream_error') },
  'spend the quota': { share: 2, inject: spendQuota },
  'race cancel against landing': { share: 5, inject: raceCancel },
  'fill a disk': { share: 5, inject: fillDisk },
  'stop a worker': { share: 1, inject: onWorker((worker) => worker.end('SIGTERM')) },
  'kill Redis past the leases': { share: 1, inject: killing('redis', LEASE_MS, LEASE_MS + 6000) },
  'take the repository away': { share: 2, inject: takeRepositoryAway },
  'remove landed work': { share: 3, inject: removeLandedWork },
  'send a wrong rate-limit header': { share: 3, inject: sendWrongHeader },
  'freeze a worker of serve': { share: 1, inject: freezeSupervised },
  'write a file of 80 MB': { share: 1, inject: writeLargeFile },
} satisfies Record<string, { share: number; inject: Injector }>;

export type Kind = keyof typeof FAULTS;
