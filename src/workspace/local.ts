import { join } from 'node:path';
import type { Setup } from '../config/setup.ts';
import { createShells } from '../sandbox/shells.ts';
import type { Shells } from '../sandbox/types.ts';
import type { Workspaces } from './types.ts';
import { createWorkspaces } from './workspaces.ts';

// Creates this machine's workspaces and shells from the configuration.

export const NO_SANDBOX_WARNING =
  "Commands run without a sandbox: an agent can read and change whatever this user can, Sluice's keys and data included.";

export const workspacesOf = ({ environment, config }: Setup): Workspaces =>
  createWorkspaces({
    dir: join(environment.dataDir, 'git'),
    env: environment.variables,
    maxSnapshotBytes: Math.floor(config.max_snapshot_megabytes * 1024 * 1024),
    commits: config.commits,
  });

export function shellsOf({ environment, config }: Setup): Promise<Shells> {
  const { dataDir, configPath, dotenvPath, redisUrl, variables } = environment;
  const redisSocket = redisUrl?.match(/^(?:unix:\/\/)?(\/.*)/)?.[1];
  return createShells({
    dir: join(dataDir, 'shells'),
    mode: config.sandbox.mode,
    network: config.sandbox.network,
    cachePaths: config.sandbox.cache_paths,
    homeFiles: config.sandbox.home_files,
    passEnv: config.sandbox.pass_env,
    hidden: [dataDir, configPath, dotenvPath, ...(redisSocket ? [redisSocket] : [])],
    env: variables,
  });
}
