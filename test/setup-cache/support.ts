import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { closeWorkspace, setUpWorkspace } from '../../src/agents/setup.ts';
import { createShells } from '../../src/sandbox/shells.ts';
import { SetupCache } from '../../src/setup-cache/setup-cache.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { machine, neverAborted, targetIn, write } from '../workspace/harness.ts';

export const FILES = { '.gitignore': 'deps/\n', lock: 'v1\n', 'notes.txt': 'notes\n' };
export const INSTALL = 'mkdir -p deps; cp lock deps/lib';

/** A repository, and one machine's workspaces, shells and cache. Commands may write to the folder `$SHARED`. */
export async function project({ files = FILES, mode = 'off', maxBytes = 2 ** 30, homeFiles = {} } = {}) {
  const [repo, here, shared, dir] = [makeRepo(files), machine(), tempDir(), tempDir()];
  const target = targetIn(repo);
  const env = { PATH: process.env.PATH, HOME: tempDir(), SHARED: shared };
  const options = { mode, network: true, cachePaths: [shared], passEnv: ['SHARED'], hidden: [], env };
  write(env.HOME, homeFiles);
  options.homeFiles = Object.keys(homeFiles).map((name) => `~/${name}`);
  const shells = await createShells({ dir: tempDir(), ...options });
  const warnings = [];
  const log = { warn: (_, message) => warnings.push(message) };
  const setupCache = new SetupCache({ dir, maxBytes, machine: null, log });
  const context = { workspaces: here, shells, setupCache, log };

  /** Opens a job's workspace and sets it up, as an attempt does. */
  async function start({ setup = INSTALL, saved, signal = neverAborted, ...fields } = {}) {
    const counted = `echo >> "$SHARED/runs"; set -e; ${setup}`;
    const spec = { ...target, setup: counted, setup_inputs: ['lock'], setup_timeout_seconds: 60, ...fields };
    const workspace = await here.open(target, saved);
    const shell = await shells.open(workspace, spec.env ?? {});
    const close = () => closeWorkspace(context, { workspace, shell });
    onTestFinished(close);
    const failure = await setUpWorkspace(context, { spec, workspace, shell, saved, signal });
    if (!saved) await workspace.recordSetupChanges();
    else if (!failure) await workspace.restore(saved, { afterSetup: true });
    const run = async (command) => (await shell.run(command, { timeoutMs: 60_000, signal: neverAborted })).output;
    return { workspace, shell, failure, run, close };
  }

  const runs = () => (existsSync(join(shared, 'runs')) ? readFileSync(join(shared, 'runs')).length : 0);
  return { repo, here, target, shared, dir, home: env.HOME, setupCache, warnings, start, runs };
}
