import type { JobSpec } from '../jobs/submission.ts';
import type { Shell, Shells } from '../workspace/shell/types.ts';
import type { Snapshot, Workspace, Workspaces } from '../workspace/types.ts';
import { runCheck } from './check.ts';

export interface SetupContext {
  workspaces: Workspaces;
  shells: Shells;
}

export interface OpenWorkspace {
  workspace: Workspace;
  shell: Shell;
}

export interface SetupRequest extends OpenWorkspace {
  spec: JobSpec;
  /** The snapshot that the workspace was opened from, if that holds an agent's changes. */
  saved?: Snapshot;
  signal: AbortSignal;
}

/**
 * Gives a newly opened workspace the result of the job's `setup`, and returns an account of its failure, if it fails.
 * `setup` sees an agent's changes, so that it installs what they need, but what it does to them is undone.
 * Close the workspace with `closeWorkspace`.
 */
export async function setUpWorkspace(_context: SetupContext, request: SetupRequest): Promise<string | undefined> {
  const { spec, workspace, shell, saved, signal } = request;
  if (!spec.setup) return undefined;
  const failure = await runCheck(spec, 'setup', shell, signal);
  if (!failure && saved) await workspace.restore(saved);
  return failure;
}

export async function closeWorkspace(
  _context: SetupContext,
  { workspace, shell }: Partial<OpenWorkspace>,
): Promise<void> {
  await Promise.all([shell?.close(), workspace?.close()]);
}
