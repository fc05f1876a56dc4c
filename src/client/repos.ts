import { SetupError } from '../config/setup-error.ts';
import type { BatchInput } from '../jobs/submission.ts';
import { absoluteRepo, findCheckoutRoot } from './checkout.ts';

const repoSections = (batch: BatchInput): { repo?: string }[] =>
  [batch, batch.defaults ?? [], batch.jobs ?? [], batch.for_each ?? []].flat();

/** Makes every `repo` in the batch absolute, and returns the distinct values. */
export function makeReposAbsolute(batch: BatchInput, cwd: string): string[] {
  const resolved = new Map<string, string>();
  for (const section of repoSections(batch)) {
    if (section.repo === undefined) continue;
    const path = resolved.get(section.repo) ?? absoluteRepo(section.repo, cwd);
    resolved.set(section.repo, path);
    section.repo = path;
  }
  return [...new Set(resolved.values())];
}

/**
 * Makes every `repo` absolute, and defaults to the current checkout if a field needs a repository. `option` is the
 * caller's syntax for naming another repository.
 */
export function resolveRepos(batch: BatchInput, cwd: string, option = '--repo'): string[] {
  const repos = makeReposAbsolute(batch, cwd);
  if (batch.repo ?? batch.defaults?.repo) return repos;

  // If every job names its own repository, the batch-level fields need no default.
  const withoutRepo = repoSections(batch)
    .slice(batch.defaults ? 2 : 1)
    .filter(({ repo }) => repo === undefined);
  const inheriting = withoutRepo.length > 0 ? [batch, batch.defaults ?? {}, ...withoutRepo] : [];
  const neededBy = ['for_each', 'final_verify', 'scope', 'base', 'branch'].find((field) =>
    inheriting.some((section) => field in section),
  );
  if (!neededBy) return repos;
  batch.repo = currentCheckout(cwd, `\`${neededBy}\``, option);
  return [...new Set([...repos, batch.repo])];
}

export function currentCheckout(cwd: string, neededBy: string, option = '--repo'): string {
  const top = findCheckoutRoot(cwd);
  if (top) return top;
  throw new SetupError(
    `${neededBy} needs a repository, and ${cwd} is not in a git checkout. Run this in one, or pass ${option}.`,
  );
}
