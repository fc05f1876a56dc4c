import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

/** For commands that must reach the test's own files. */
export const NO_SANDBOX = { sandbox: { mode: 'off' } };

/** Kills a worker, and ends its lease so that the test need not sit it out. */
export async function crash({ redis }, worker) {
  await worker.stop('SIGKILL');
  await redis.client.zadd('sluice:workers', 'XX', 0, idOf(worker));
}

export const idOf = (worker) => /"worker":"(\w+)"/.exec(worker.stdout() + worker.stderr())[1];

/** The process id of the `nth` worker that `serve` has started, from 0, once it is ready. */
export const supervised = ({ server }, nth) =>
  until(`worker ${nth} of serve`, () => {
    const lines = (server.stdout() + server.stderr()).match(/^\{.*"Worker ready".*\}$/gm);
    return lines?.[nth] && JSON.parse(lines[nth]).pid;
  });

/** A shell command that waits until the test lets it through, or is over. */
export function barrier() {
  const dir = tempDir();
  const [log, key] = [join(dir, 'arrivals'), join(dir, 'open')];
  const arrivals = () => (existsSync(log) ? readFileSync(log).length : 0);
  return {
    command: `echo >> ${log}; while [ -e ${log} ] && [ ! -e ${key} ]; do sleep 0.05; done`,
    arrivals,
    reached: (times = 1) => until('a command to reach the barrier', () => arrivals() >= times),
    open: () => writeFileSync(key, ''),
  };
}
