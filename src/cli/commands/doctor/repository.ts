import { absoluteRepo, findCheckoutRoot } from '../../../client/checkout.ts';
import type { Setup } from '../../../config/setup.ts';
import { workspacesOf } from '../../../workspace/local.ts';
import { type Finding, ok, warn } from './finding.ts';

const TIMEOUT_MS = 120_000;

/** Checks `repo`, or else the checkout that holds the current folder, if there is one. */
export async function checkRepository(setup: Setup, repo: string | undefined): Promise<Finding[]> {
  const address = repo ? absoluteRepo(repo, process.cwd()) : findCheckoutRoot(process.cwd());
  if (!address) return [];
  const workspaces = workspacesOf(setup);
  try {
    const target = await workspaces.resolve({ repo: address, branch: 'sluice/doctor' });
    const unmet = await workspaces.unmetRequirements(target, AbortSignal.timeout(TIMEOUT_MS));
    if (unmet.length > 0) return unmet.map((message) => warn(message));
    return [ok(`This machine has what ${target.repo} needs for Git LFS, filters and submodules.`)];
  } catch (error) {
    // The current folder may be a repository that the user does not mean to work on.
    if (repo || !(error instanceof Error)) throw error;
    return [warn(`${address} could not be checked. ${error.message}`)];
  }
}
