import type { Logger } from 'pino';
import { PLACEHOLDER_VARIABLE } from '../jobs/fields/placeholders.ts';
import { fail } from '../jobs/outcome.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import type { Shell, Shells } from '../sandbox/types.ts';
import type { Folders } from '../setup-cache/result.ts';
import type { Recipe, SetupCache } from '../setup-cache/setup-cache.ts';
import { PushInDoubt } from '../workspace/branches.ts';
import { isUnreachable } from '../workspace/errors.ts';
import { targetOf } from '../workspace/target.ts';
import type { Snapshot, Workspace, Workspaces } from '../workspace/types.ts';
import { runJobCommand } from './job-command.ts';

/**
 * The time allowed on top of `setup_timeout_seconds` for the job that fills the cache to check out and store the
 * result.
 */
const FILL_ALLOWANCE_MS = 120_000;

export interface SetupContext {
  workspaces: Workspaces;
  shells: Shells;
  setupCache: SetupCache;
  log: Logger;
}

export interface OpenWorkspace {
  workspace: Workspace;
  shell: Shell;
}

export interface SetupRequest extends OpenWorkspace {
  spec: JobSpec;
  /** The snapshot that the workspace was opened from, if that holds an agent's changes. */
  saved?: Snapshot;
  /** Opens a workspace that holds only committed files, to fill the cache from. Default: at the branch's tip. */
  openClean?: () => Promise<Workspace>;
  signal: AbortSignal;
}

/**
 * Runs the job's `setup` in a newly opened workspace, or restores its result from the cache. Returns an error message
 * if it fails. Close the workspace with `closeWorkspace`.
 */
export async function setUpWorkspace(context: SetupContext, request: SetupRequest): Promise<string | undefined> {
  const { spec, shell, signal } = request;
  if (!spec.setup) return undefined;
  const { failure } = (await setUpFromCache(context, request)) ?? (await runJobCommand(spec, 'setup', shell, signal));
  return failure;
}

/** Fails the attempt, unless it was aborted or the repository is away. Neither of those is the job's failure. */
export function failToOpen(what: string, error: unknown, signal: AbortSignal): never {
  signal.throwIfAborted();
  if (isUnreachable(error) || error instanceof PushInDoubt) throw error;
  return fail('setup_failed', `${what} could not be created. ${messageOf(error)}`);
}

/** `written` is as in `Workspace.close`. */
export async function closeWorkspace(
  { setupCache }: SetupContext,
  { workspace, shell }: Partial<OpenWorkspace>,
  written?: string[],
): Promise<void> {
  try {
    await shell?.close();
  } finally {
    if (workspace) await setupCache.release(workspace.root).finally(() => workspace.close(written));
  }
}

/** Returns undefined if the cache cannot be used, so that `setup` must run in the job's workspace. */
async function setUpFromCache(context: SetupContext, request: SetupRequest): Promise<{ failure?: string } | undefined> {
  const { setupCache, log } = context;
  const { spec, workspace, saved, signal } = request;
  const recipe = recipeOf(spec);
  if (!recipe) return undefined;
  const folders = foldersOf(context, request);
  const key = await setupCache.keyOf(recipe, folders);
  if (!key) {
    log.warn({ setup_inputs: recipe.inputs }, 'setup_inputs matches no file, so the result of setup is not cached');
    return undefined;
  }

  const resumed = saved && { submodulePaths: workspace.submodulePaths };
  const restore = () => setupCache.restore(key, folders, { resumed, signal });
  if (await restore()) return {};
  const wait = { holderTimeoutMs: spec.setup_timeout_seconds * 1000 + FILL_ALLOWANCE_MS, signal };
  const failure = await setupCache.withLock(key, wait, async () =>
    (await setupCache.has(key, folders)) ? undefined : fillCache(context, request, key, recipe),
  );
  if (failure) return { failure };
  return (await restore()) ? {} : undefined;
}

/**
 * Runs `setup` in a separate workspace, so that no job's files get into the cache. Does nothing if the committed
 * `setup_inputs` differ from the job's, as when its agent has changed one.
 */
async function fillCache(
  context: SetupContext,
  { spec, openClean, signal }: SetupRequest,
  key: string,
  recipe: Recipe,
): Promise<string | undefined> {
  const { workspaces, shells, setupCache } = context;
  const workspace = await (openClean?.() ?? workspaces.open(targetOf(spec), undefined, signal)).catch(
    (error: unknown) => failToOpen('The workspace for setup', error, signal),
  );
  try {
    const shell = await shells.open(workspace, recipe.env);
    try {
      const folders = foldersOf(context, { workspace, shell });
      if ((await setupCache.keyOf(recipe, folders)) !== key || (await setupCache.has(key, folders))) return undefined;
      return await setupCache.record(
        { key, recipe },
        folders,
        async () => (await runJobCommand(spec, 'setup', shell, signal)).failure,
        signal,
      );
    } finally {
      await shell.close();
    }
  } finally {
    await workspace.close();
  }
}

function recipeOf({ repo, setup: command, setup_inputs: inputs, env = {} }: JobSpec): Recipe | undefined {
  if (!command || !inputs?.length) return undefined;
  // Leave out placeholders that `setup` does not use, because they would give each job a different cache key.
  const used = Object.entries(env).filter(([name]) => !PLACEHOLDER_VARIABLE.test(name) || command.includes(name));
  return { repo, command, inputs, env: Object.fromEntries(used) };
}

const foldersOf = ({ shells }: SetupContext, { workspace, shell }: OpenWorkspace): Folders => ({
  workspace: workspace.root,
  home: shell.home.outside,
  isSandboxed: shells.sandbox.active,
});
