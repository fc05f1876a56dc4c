import { execFileSync } from 'node:child_process';
import { Redis } from 'ioredis';
import { startTempDaemon, type TempDaemon, type TempDaemonOptions } from '../src/cli/commands/demo/temp-daemon.ts';
import type { Batch } from '../src/jobs/job.ts';
import { embeddedSocket } from '../src/redis-server/server.ts';
import { startSimulator } from '../src/simulator/simulator.ts';
import type { Simulator, SimulatorOptions } from '../src/simulator/types.ts';
import { pollUntil } from './poll.ts';

const TIMEOUT_MS = 30 * 60_000;

/** High enough that the gate tracks its buckets but never delays a call. */
export const AMPLE_LIMITS = { requests_per_minute: 1e7, input_tokens_per_minute: 1e11, burst_seconds: 60 };

export type RigOptions = Pick<TempDaemonOptions, 'maxConcurrent' | 'provider' | 'config' | 'main' | 'signal'> & {
  workers?: number;
};

/** The built daemon running against a simulator, with methods to measure it from outside. */
export interface Rig extends TempDaemon {
  simulator: Pick<Simulator, 'url' | 'key'>;
  redis: Redis;
  /** A figure from Redis's INFO. */
  info(field: string): Promise<number>;
  /** The resident memory of the largest worker. */
  workerBytes(): number;
  until(holds: () => Promise<boolean> | boolean, timeoutMs?: number): Promise<void>;
  /** Submits a batch, and returns it when it has ended or after `timeoutMs`. */
  run(batch: object, timeoutMs?: number): Promise<Batch>;
}

export async function withSimulator<Result>(
  options: SimulatorOptions,
  work: (simulator: Simulator) => Promise<Result>,
): Promise<Result> {
  const simulator = await startSimulator(options);
  return work(simulator).finally(() => simulator.close());
}

export async function withRig<Result>(
  simulator: Rig['simulator'],
  options: RigOptions,
  work: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  const daemon = await startTempDaemon({ simulator, workers: 1, env: process.env, ...options });
  const redis = new Redis({ path: embeddedSocket(daemon.dataDir) });
  const until: Rig['until'] = (holds, timeoutMs = TIMEOUT_MS) =>
    pollUntil(async () => holds(), { timeoutMs, signal: options.signal });
  const rig: Rig = {
    ...daemon,
    simulator,
    redis,
    until,
    info: async (field) => Number(new RegExp(`^${field}:(.+)$`, 'm').exec(await redis.info())?.[1]),
    workerBytes: () => largestWorkerOf(daemon.pid),
    async run(body, timeoutMs) {
      let batch = await daemon.client<Batch>('POST', '/v1/batches', body);
      const read = async (): Promise<Batch> => (batch = await daemon.client('GET', `/v1/batches/${batch.id}`));
      await until(async () => (await read()).state !== 'running', timeoutMs);
      return batch;
    },
  };
  return work(rig).finally(() => {
    redis.disconnect();
    return daemon.stop();
  });
}

/** Throws unless the batch succeeded, because figures from a failed run would mislead. */
export function requireSuccess(batch: Batch): Batch {
  if (batch.state === 'succeeded') return batch;
  throw new Error(`The batch is ${batch.state}: ${JSON.stringify([batch.counts, batch.last_error])}`);
}

function largestWorkerOf(parent: number): number {
  const table = execFileSync('ps', ['-A', '-o', 'ppid=,rss=,args='], { encoding: 'utf8' });
  const workers = table.matchAll(new RegExp(`^ *${parent} +(\\d+) .* worker `, 'gm'));
  return Math.max(...[...workers].map(([, kibibytes]) => Number(kibibytes) * 1024));
}
