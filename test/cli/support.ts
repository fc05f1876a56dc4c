import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

/** Returns helpers that run the CLI in `cwd`. */
export function terminal(sluice, cwd = sluice.home) {
  const start = (...args) => sluice.command(args, {}, cwd);
  const run = (...args) => start(...args).result();
  return { start, run, json: async (...args) => JSON.parse((await run(...args, '--json')).stdout) };
}

export function saved(name, content) {
  const path = join(tempDir(), name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  return path;
}

export const printed = (child, pattern) => until(`${pattern} to be printed`, () => pattern.exec(child.stdout()));

export const batchIdIn = (text) => /batch_[a-z0-9]+/.exec(text)[0];
