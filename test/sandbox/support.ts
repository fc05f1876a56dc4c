import { execFileSync, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createShells } from '../../src/sandbox/shells.ts';
import { tempDir } from '../support/temp.ts';

/** Runs bubblewrap directly, so that a bug in Sluice's own probe fails the tests instead of skipping them. */
export const sandboxWorks =
  spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev', 'true']).status === 0;

export const MODES = sandboxWorks ? ['required', 'off'] : ['off'];

export function put(path, content, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
  return path;
}

/** Creates a home folder, and a data directory with a workspace in it. */
export function machine() {
  const base = tempDir();
  const [home, data, root] = ['home', 'data', 'data/workspaces/a'].map((name) => join(base, name));
  for (const folder of [home, root]) mkdirSync(folder, { recursive: true });
  const dir = join(data, 'shells');
  const options = (changes = {}) => ({
    dir,
    mode: 'required',
    network: true,
    cachePaths: [],
    passEnv: [],
    hidden: [data],
    ...changes,
    env: { PATH: process.env.PATH, HOME: home, ...changes.env },
  });

  async function open({ jobEnv = {}, objectDirs = [], ...changes } = {}) {
    const shells = await createShells(options(changes));
    const shell = await shells.open({ root, objectDirs }, jobEnv);
    onTestFinished(() => shell.close());
    const run = (command, { timeoutMs = 60_000, signal = new AbortController().signal } = {}) =>
      shell.run(command, { timeoutMs, signal });
    return { shells, shell, run, outputOf: async (command) => (await run(command)).output };
  }
  return { base, home, data, root, dir, options, open };
}

/** A `sleep` that no other test runs, and a count of those alive. */
export function sleeper() {
  const command = `sleep 300.${randomInt(1e9)}`;
  return { command, alive: () => commandLines().filter((line) => line.trim() === command).length };
}

function commandLines() {
  if (!existsSync('/proc/self')) return execFileSync('ps', ['-axo', 'command='], { encoding: 'utf8' }).split('\n');
  return readdirSync('/proc').map((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
    } catch {
      return '';
    }
  });
}
