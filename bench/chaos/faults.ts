import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../src/simulator/types.ts';
import { LEASE_MS } from '../../workers/lease.ts';
import type { Dice } from './dice.ts';
import type { Fleet, Worker } from './fleet.ts';
import type { Provider } from './provider.ts';
import type { Service } from './service.ts';
import type { User } from './user.ts';

export interface Arena extends Fleet {
  provider: Provider;
  user: User;
}

/** What was struck. A blow that did nothing, or found no work in hand, gives undefined and is not counted. */
type Blow = (arena: Arena, dice: Dice) => Promise<string | undefined>;

/** Something that only the command for each of Sluice's writes contains. */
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
  ticket: /bull:jobs:completed/,
};

const hasWork = ({ workers }: Arena): boolean => workers.some((worker) => worker.isBusy());

/** Strikes a worker that has work in hand. It spares the last one that is well, so that there goes on being work. */
const onWorker =
  (strike: (service: Service, dice: Dice) => Promise<void>): Blow =>
  async ({ workers }, dice) => {
    const well = workers.filter(({ service }) => service.isWell);
    const victim = well.length > 1 && dice.pick(well.filter((worker) => worker.isBusy()));
    if (!victim) return undefined;
    await strike(victim.service, dice);
    return victim.service.name;
  };

const killing =
  (name: 'api' | 'redis', leastMs: number, mostMs: number): Blow =>
  async (arena, dice) => {
    if (!arena[name].isWell || !hasWork(arena)) return undefined;
    await arena[name].end('SIGKILL', dice.between(leastMs, mostMs));
    await arena[name].up();
    return name;
  };

const onCall =
  (...faults: Fault[]): Blow =>
  async ({ provider }, dice) =>
    (await provider.calls.set(() => true, dice.pick(faults)))?.task;

const dropReply: Blow = async ({ link }, dice) => {
  const [name, pattern] = dice.pick(Object.entries(WRITES));
  const reply = await link.dropReply(pattern);
  return reply && !/^-[A-Z]+ /m.test(reply) ? name : undefined;
};

const flushScripts: Blow = async (arena) => {
  if (!arena.redis.isWell || !hasWork(arena)) return undefined;
  await arena.inspector.script('FLUSH');
  return 'redis';
};

const spendQuota: Blow = async ({ provider }, dice) => {
  const first = await provider.calls.set(() => provider.hasQuota, 'quota');
  if (!first) return undefined;
  provider.hasQuota = false;
  await sleep(dice.between(500, 2500));
  provider.hasQuota = true;
  return first.task;
};

/** It counts if the job had given its last words, and had not ended when the cancellation was sent. */
const raceCancel: Blow = async ({ provider, user }, dice) => {
  const lands = ({ task = '' }): boolean => !task.includes('.') && provider.parts[task]?.role !== 'unverifiable';
  const call = await provider.outputTail.set(lands, undefined);
  const job = call?.task && (await user.running(call.task));
  if (!job) return undefined;
  await sleep(dice.between(0, 900));
  const sentAt = Date.now();
  const { state, ended_at } = await user.cancel(job.id);
  if (ended_at && Date.parse(ended_at) < sentAt) return undefined;
  return state === 'cancelled' ? 'cancel won' : 'landing won';
};

const fillDisk: Blow = async ({ workers }, dice) => {
  const canFill = ({ service, disk, hasWorkspace }: Worker) => service.isWell && !disk?.isFull && hasWorkspace();
  const { service, disk } = dice.pick(workers.filter(canFill)) ?? {};
  await disk?.fill(dice.between(300, 3000));
  return disk && service?.name;
};

/** Each kind, with its share of a hundred faults. A run that is too short for all of them leaves out the last. */
export const FAULTS = {
  'kill a worker': { share: 5, blow: onWorker((worker, dice) => worker.end('SIGKILL', dice.between(100, 1500))) },
  'freeze a worker': { share: 6, blow: onWorker((worker, dice) => worker.freeze(dice.between(300, LEASE_MS / 2))) },
  'freeze a worker past its lease': {
    share: 2,
    blow: onWorker((worker, dice) => worker.freeze(LEASE_MS + dice.between(0, 6000))),
  },
  'kill the API': { share: 2, blow: killing('api', 0, 1000) },
  'kill Redis': { share: 4, blow: killing('redis', 0, 1500) },
  'flush the scripts': { share: 12, blow: flushScripts },
  'drop the reply to a write': { share: 30, blow: dropReply },
  'cut a stream': { share: 16, blow: onCall('cut') },
  'hang a stream': { share: 7, blow: onCall('hang', 'silent') },
  'overload the provider': { share: 2, blow: onCall('overloaded', 'stream_error') },
  'spend the quota': { share: 2, blow: spendQuota },
  'race cancel against landing': { share: 5, blow: raceCancel },
  'fill a disk': { share: 5, blow: fillDisk },
  'stop a worker': { share: 1, blow: onWorker((worker) => worker.end('SIGTERM')) },
  'kill Redis past the leases': { share: 1, blow: killing('redis', LEASE_MS, LEASE_MS + 6000) },
} satisfies Record<string, { share: number; blow: Blow }>;

export type Kind = keyof typeof FAULTS;
