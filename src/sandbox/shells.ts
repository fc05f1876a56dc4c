import { mkdir, realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { SetupError } from '../config/setup-error.ts';
import { findProgram } from '../process/lookup.ts';
import { explainFailure, findBubblewrap } from './bubblewrap.ts';
import { createCaches } from './caches.ts';
import { findHomeFiles } from './home-files.ts';
import { describeHost } from './host.ts';
import { createPrivateFolder, sweepPrivateFolders } from './private-folder.ts';
import { openShell, type ShellSettings } from './shell.ts';
import type { Shells } from './types.ts';

const PROBE_TIMEOUT_MS = 30_000;

export interface ShellsOptions {
  /** A folder for the shells' private temp and home folders. Workers may share it. */
  dir: string;
  mode: 'auto' | 'required' | 'off';
  network: boolean;
  /** Folders that are writable, and shared between jobs. */
  cachePaths: string[];
  /** Files of the real home, written `~/name`, that each private home gets a copy of. */
  homeFiles?: string[];
  /** The names in `env` that commands may see. */
  passEnv: string[];
  /** Files and folders that commands must not see. They need not exist, and may contain a workspace. */
  hidden: string[];
  /** The worker's environment. */
  env: NodeJS.ProcessEnv;
}

/** Throws `SetupError` if the options ask for protection that this machine cannot give. */
export async function createShells(options: ShellsOptions): Promise<Shells> {
  const settings = await prepare(options);
  const sandbox =
    options.mode === 'off' ? { reason: 'sandbox.mode is "off". Set it to "auto".' } : await probeSandbox(settings);

  if ('reason' in sandbox && options.mode === 'required') {
    throw new SetupError(
      `sandbox.mode is "required", but ${sandbox.reason} Or set it to "auto" to run without a sandbox.`,
    );
  }
  if ('reason' in sandbox && !options.network) {
    throw new SetupError(`sandbox.network = false needs the sandbox, but ${sandbox.reason} Or set network = true.`);
  }
  const bwrap = 'program' in sandbox ? sandbox.program : undefined;
  return {
    sandbox: 'reason' in sandbox ? { active: false, reason: sandbox.reason } : { active: true },
    open: (workspace, env) => openShell({ ...settings, bwrap }, workspace, env),
    sweep: () => sweepPrivateFolders(settings.host, settings.dir),
  };
}

async function prepare(options: ShellsOptions): Promise<ShellSettings> {
  const { dir, env, network, cachePaths, homeFiles = [], passEnv } = options;
  const host = describeHost(env);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const caches = await createCaches(cachePaths, host.home);
  const hidden = [dir, ...options.hidden].map((path) => resolve(path));
  return {
    host,
    dir: await realpath(dir),
    interpreter: findProgram('bash', host.helperEnv) ?? '/bin/sh',
    network,
    caches,
    homeFiles: await findHomeFiles(homeFiles, { home: host.home, caches, hidden }),
    passEnv,
    hidden,
  };
}

/** Runs a real command, because many containers let bubblewrap start and then refuse one of its mounts. */
async function probeSandbox(settings: ShellSettings): Promise<{ program: string } | { reason: string }> {
  const found = findBubblewrap(settings.host);
  if ('reason' in found) return found;

  const scratch = await createPrivateFolder(settings.host, settings.dir);
  try {
    const shell = await openShell({ ...settings, bwrap: found.program }, { root: scratch.temp, objectDirs: [] }, {});
    const { exitCode, output } = await shell
      .run('true', { timeoutMs: PROBE_TIMEOUT_MS, signal: new AbortController().signal })
      .finally(() => shell.close());
    return exitCode === 0 ? found : { reason: explainFailure(output) };
  } finally {
    await scratch.remove();
  }
}
