import { createInterface } from 'node:readline';
import { exitStatus } from '../process/run.ts';
import { startProcess } from '../process/start.ts';

/** Time to flush to a slow disk. If it were much longer, a supervisor would kill Sluice before Sluice killed a hung server. */
export const STOP_GRACE_SECONDS = 10;
const OUTPUT_TAIL_LINES = 8;

// The shell forks a watchdog and then execs the program. The watchdog reads a pipe that only the parent can write to, so
// the read ends when the parent dies for any reason. `$$` is the program's pid. It cannot be reused while the watchdog
// lives, because it is also the id of their process group. The last kill ends the whole group, with the program's forks.
const WATCHDOG_SCRIPT = `
exec 4<&0 </dev/null
(
  read -r _ <&4
  kill -TERM $$ && kill -CONT $$
  tenths=${STOP_GRACE_SECONDS * 10}
  while kill -0 $$ && [ $((tenths -= 1)) -gt 0 ]; do command -p sleep 0.1; done
  kill -KILL 0
) >/dev/null 2>&1 3<&- &
exec "$@" 2>&1 4<&-
`;

export interface WatchedProcess {
  /** Resolves with the exit status, such as "exit code 1". */
  readonly ended: Promise<string>;
  isRunning(): boolean;
  outputTail(): string;
  /** Resolves with false if the process had to be killed. */
  stop(): Promise<boolean>;
}

export interface WatchdogOptions {
  cwd: string;
  env: Record<string, string>;
  /** The descriptor of a `Mutex`, which the program then holds for as long as it lives. */
  lockFd: number;
  onLine(this: void, line: string): void;
}

/** Runs a program in a session of its own, where Ctrl-C cannot reach it, and stops it when this process dies. */
export async function spawnWithWatchdog(
  command: string,
  args: string[],
  { cwd, env, lockFd, onLine }: WatchdogOptions,
): Promise<WatchedProcess> {
  const child = await startProcess('/bin/sh', ['-c', WATCHDOG_SCRIPT, 'sluice-watchdog', command, ...args], {
    cwd,
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore', lockFd],
  });

  const lines: string[] = [];
  if (child.stdout) {
    createInterface(child.stdout).on('line', (line) => {
      if (lines.push(line) > OUTPUT_TAIL_LINES) lines.shift();
      onLine(line);
    });
  }

  let running = true;
  const ended = new Promise<string>((resolve) => {
    child.on('close', () => resolve(exitStatus(child)));
  }).finally(() => {
    running = false;
  });

  return {
    ended,
    isRunning: () => running,
    outputTail: () => lines.join('\n'),
    async stop() {
      child.kill('SIGTERM');
      child.kill('SIGCONT');
      const deadline = setTimeout(() => child.kill('SIGKILL'), STOP_GRACE_SECONDS * 1000);
      await ended;
      clearTimeout(deadline);
      return child.signalCode !== 'SIGKILL';
    },
  };
}
