import { SetupError } from '../config/setup-error.ts';
import type { BatchInput } from '../jobs/submission.ts';
import { absoluteRepo, findCheckoutRoot } from './checkout.ts';

const holdersIn = (batch: BatchInput): { repo?: string }[] =>
  [batch, batch.defaults ?? [], batch.jobs ?? [], batch.for_each ?? []].flat();

/** Makes every `repo` in the batch absolute, and gives them all. */
export function makeReposAbsolute(batch: BatchInput, cwd: string): string[] {
  const settled = new Map<string, string>();
  for (const holder of holdersIn(batch)) {
    if (holder.repo === undefined) continue;
    const path = settled.get(holder.repo) ?? absoluteRepo(holder.repo, cwd);
    settled.set(holder.repo, path);
    holder.repo = path;
  }
  return [...new Set(settled.values())];
}

/** The same, and supplies the current checkout where one is needed. `option` is how the user can name another. */
export function resolveRepos(batch: BatchInput, cwd: string, option = '--repo'): string[] {
  const repos = makeReposAbsolute(batch, cwd);
  if (batch.repo ?? batch.defaults?.repo) return repos;

  // Jobs that each name a repository need none for what they inherit.
  const homeless = holdersIn(batch)
    .slice(batch.defaults ? 2 : 1)
    .filter(({ repo }) => repo === undefined);
  const needy = homeless.length > 0 ? [batch, batch.defaults ?? {}, ...homeless] : [];
  const need = ['for_each', 'final_verify', 'scope', 'base', 'branch'].find((field) =>
    needy.some((holder) => field in holder),
  );
  if (!need) return repos;
  batch.repo = currentCheckout(cwd, `\`${need}\``, option);
  return [...new Set([...repos, batch.repo])];
}

export function currentCheckout(cwd: string, need: string, option = '--repo'): string {
  const top = findCheckoutRoot(cwd);
  if (top) return top;
  throw new SetupError(
    `${need} needs a repository, and ${cwd} is not in a git checkout. Run this in one, or pass ${option}.`,
  );
}
