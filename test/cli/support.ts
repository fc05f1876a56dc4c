import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

/** Returns helpers that run the CLI in `cwd`. */
export function terminal(sluice, cwd = sluice.home) {
  const start = (...args) => sluice.command(args, {}, cwd);
  const run = (...args) => start(...args).result();
  /** Runs the step with this label, from the end of an earlier command's output. */
  const paste = (result, label) => run(...wordsOf(stepIn(result, label)).slice(1));
  return { start, run, paste, json: async (...args) => JSON.parse((await run(...args, '--json')).stdout) };
}

export function saved(name, content) {
  const path = join(tempDir(), name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  return path;
}

export const printed = (child, pattern) => until(`${pattern} to be printed`, () => pattern.exec(child.stdout()));

export const batchIdIn = (text) => /batch_[a-z0-9]+/.exec(text)[0];

export const stepIn = ({ stdout, stderr }, label) =>
  new RegExp(`\nNext:\n(?:.*\n)*?  ${label}.*?  +(\\S.*)`).exec(stdout + stderr)[1];

/** Splits a command as a shell does. */
export const wordsOf = (command) =>
  execFileSync('sh', ['-c', `printf '%s\\0' ${command}`], { encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);
