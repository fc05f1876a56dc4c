import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setImmediate as nextIteration } from 'node:timers/promises';

export type { ChildProcess };

export interface StartOptions extends Pick<SpawnOptions, 'cwd' | 'stdio' | 'detached'> {
  /** The whole environment. Nothing is inherited, so that no secret reaches a child by accident. */
  env: NodeJS.ProcessEnv;
  /** Cancels a start that is still queued. It has no effect on a running process. */
  signal?: AbortSignal;
}

let queue: Promise<void> = Promise.resolve();

/**
 * Starts a process, and rejects if the program cannot be run.
 *
 * At most one process starts in each iteration of the event loop. A start blocks the loop for some milliseconds, and for
 * longer in a large worker, so a thousand agents that started one together would make the worker lose its lease.
 */
export async function startProcess(program: string, args: string[], options: StartOptions): Promise<ChildProcess> {
  const { signal, ...spawnOptions } = options;
  queue = queue.then(() => nextIteration());
  await queue;
  signal?.throwIfAborted();
  const child = spawn(program, args, spawnOptions);
  await once(child, 'spawn');
  // A child may exit without reading its input. Its exit code and output say why, and a broken pipe adds nothing.
  child.stdin?.on('error', () => {});
  return child;
}

/** Signals every process in the group of a child that was started with `detached`. */
export function killGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(-pid, signal);
  } catch {
    // The whole group has already exited.
  }
}

/** Sets whether the child, which must have a pipe for each standard stream, keeps this process from exiting. */
export function setKeepsAlive(child: ChildProcess, keepsAlive: boolean): void {
  for (const handle of [child, ...(child.stdio as unknown as Socket[])]) handle[keepsAlive ? 'ref' : 'unref']();
}
