import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFailed, onTestFinished } from 'vitest';

export { freePort } from '../../bench/free-port.ts';

/** A process that lasts as long as the current test, with only the environment that it is given. */
export function startProcess(command, args, { cwd, env = {} }) {
  const child = spawn(command, args, {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const streams = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (streams.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (streams.stderr += text));
  const exited = once(child, 'exit').then(([code, signal]) => code ?? signal);
  const closed = once(child, 'close');

  onTestFailed(() => console.error(`${args.join(' ')}:\n${streams.stderr.slice(-3000)}`));
  onTestFinished(async () => {
    try {
      process.kill(-Number(child.pid), 'SIGKILL');
    } catch {
      // The whole group has already exited.
    }
    await closed;
  });

  return {
    pid: child.pid,
    stdout: () => streams.stdout,
    stderr: () => streams.stderr,
    hasExited: () => child.exitCode !== null || child.signalCode !== null,
    /** Resolves with the exit code, or the signal that ended the process. */
    exited,
    signal: (name) => child.kill(name),
    stop: (name = 'SIGTERM') => (child.kill(name), exited),
    /** Waits for the process to exit by itself, and returns its output. */
    result: async () => (await closed, { code: await exited, ...streams }),
  };
}
