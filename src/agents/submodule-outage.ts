import { AttemptEnded, repositoryWait } from '../jobs/outcome.ts';
import { describesOutage } from '../workspace/errors.ts';
import type { Workspace } from '../workspace/types.ts';

/** A submodule's URL may be dead for good, and many jobs do not need its files. So this wait has a limit. */
const MAX_WAIT_MS = 45_000;

/** For each repository, when this process first failed to reach one of its submodules. */
const outageStarts = new Map<string, number>();

/** Ends the attempt with a wait if a submodule is empty because its repository has recently gone away. */
export async function waitForSubmodules(workspace: Workspace, repo: string | undefined): Promise<void> {
  if (!repo || workspace.submodulePaths.length === 0) return;
  const outage = (await workspace.unmetRequirements()).find(describesOutage);
  if (!outage) return void outageStarts.delete(repo);
  const startedAt = outageStarts.get(repo) ?? performance.now();
  outageStarts.set(repo, startedAt);
  if (performance.now() - startedAt < MAX_WAIT_MS) throw new AttemptEnded(repositoryWait(repo, outage));
}
