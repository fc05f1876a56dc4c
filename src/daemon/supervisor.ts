import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { MAIN } from '../config/package.ts';
import { SetupError } from '../config/setup-error.ts';
import { newId } from '../jobs/ids.ts';
import { type ChildProcess, startProcess } from '../process/start.ts';
import { watchHeartbeats } from './heartbeat.ts';

export interface SupervisorOptions {
  count: number;
  /** Requeues a dead worker's jobs, so that they need not wait for its lease to expire. */
  reap: (worker: string) => Promise<void>;
  log: Logger;
}

export interface Supervisor {
  /** Rejects if a worker cannot start at all. */
  ready: Promise<unknown>;
  stop(graceMs: number): Promise<void>;
}

const MAX_RESTART_DELAY_MS = 5000;
/** A frozen worker cannot enforce its own grace period, so it is killed this long after that period ends. */
const KILL_AFTER_GRACE_MS = 2000;

/** Keeps `count` worker processes running, and replaces any that exits or freezes. */
export function supervise({ count, reap, log }: SupervisorOptions): Supervisor {
  const children = new Set<ChildProcess>();
  const stopping = new AbortController();

  /** Runs one worker process until it exits. `code` is null if a signal ended it. */
  async function runOnce(onReady: () => void): Promise<{ wasReady: boolean; code: number | null }> {
    const id = newId('worker');
    const child = await startProcess(process.execPath, [...process.execArgv, MAIN, 'worker', '--id', id], {
      env: process.env,
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      signal: stopping.signal,
    }).catch((error: unknown) => {
      if (!stopping.signal.aborted) log.warn({ worker: id, err: error }, 'A worker process could not be started');
    });
    if (!child) return { wasReady: false, code: stopping.signal.aborted ? null : 1 };
    let wasReady = false;
    children.add(child);
    child.on('message', (message) => {
      if (message !== 'ready') return;
      wasReady = true;
      onReady();
    });
    watchHeartbeats(child, () => {
      log.warn({ worker: id }, 'A worker is frozen, and is being replaced');
      child.kill('SIGKILL');
    });
    const [code, signal] = await new Promise<[number | null, string | null]>((resolve) => {
      child.once('exit', (...how) => resolve(how));
    });
    children.delete(child);
    if (!stopping.signal.aborted) log.warn({ worker: id, code, signal }, 'A worker exited');
    // If Redis is down too, the lease expires and a maintenance task reaps the worker later.
    await reap(id).catch(() => {});
    return { wasReady, code };
  }

  async function keepRunning(started: () => void, cannotStart: (error: Error) => void): Promise<void> {
    for (let failures = 0, hasStarted = false; !stopping.signal.aborted; ) {
      const { wasReady, code } = await runOnce(started);
      hasStarted ||= wasReady;
      if (!hasStarted && code) return cannotStart(new SetupError('A worker could not start. See its error above.'));
      failures = wasReady ? 0 : failures + 1;
      await sleep(Math.min(failures * 500, MAX_RESTART_DELAY_MS), undefined, { signal: stopping.signal }).catch(
        () => {},
      );
    }
  }

  const loops: Promise<void>[] = [];
  const starts = Array.from(
    { length: count },
    () => new Promise<void>((resolve, reject) => loops.push(keepRunning(resolve, reject))),
  );

  return {
    ready: Promise.all(starts),
    async stop(graceMs) {
      stopping.abort();
      for (const child of children) child.kill('SIGTERM');
      const timer = setTimeout(() => children.forEach((child) => child.kill('SIGKILL')), graceMs + KILL_AFTER_GRACE_MS);
      await Promise.all(loops);
      clearTimeout(timer);
    },
  };
}
