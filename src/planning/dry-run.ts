import { basename } from 'node:path';
import { LIMITS } from '../jobs/limits.ts';
import { costRange, type Plan, planShape } from '../jobs/plan.ts';
import { routeKey } from '../jobs/routes.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { messageOf } from '../jobs/text.ts';
import { ValidationError } from '../jobs/validation.ts';
import type { OrderedJobs } from '../store/jobs/new-jobs.ts';
import { targetOf } from '../workspace/target.ts';
import type { Target, Workspaces } from '../workspace/types.ts';
import { commitHookWarnings } from './commit-hooks.ts';
import type { PlanningContext } from './context.ts';

/** How long a dry run may spend on fetching repositories and their submodules. */
const INSPECTION_TIMEOUT_MS = 40_000;
/** A dry run inspects at most this many repositories. */
const MAX_INSPECTED = 20;
const MAX_SUGGESTED_INPUTS = 10;

/** Each lock file, with the manifest that an install also reads. */
const LOCK_FILES = new Map([
  ['package-lock.json', 'package.json'],
  ['npm-shrinkwrap.json', 'package.json'],
  ['pnpm-lock.yaml', 'package.json'],
  ['yarn.lock', 'package.json'],
  ['bun.lock', 'package.json'],
  ['bun.lockb', 'package.json'],
  ['uv.lock', 'pyproject.toml'],
  ['poetry.lock', 'pyproject.toml'],
  ['pdm.lock', 'pyproject.toml'],
  ['requirements.txt', 'pyproject.toml'],
  ['Pipfile.lock', 'Pipfile'],
  ['Cargo.lock', 'Cargo.toml'],
  ['go.sum', 'go.mod'],
  ['Gemfile.lock', 'Gemfile'],
  ['composer.lock', 'composer.json'],
  ['mix.lock', 'mix.exs'],
  ['pubspec.lock', 'pubspec.yaml'],
  ['packages.lock.json', 'Directory.Packages.props'],
  ['gradle.lockfile', 'build.gradle'],
]);

/** Returns the plan for a submission without storing or running it. */
export async function dryRun(
  { store, workspaces }: PlanningContext,
  planned: OrderedJobs & { warnings?: string[]; bytes?: number },
): Promise<Plan> {
  const { newJobs, order, bytes = 0 } = planned;
  if (bytes > LIMITS.dryRunBytes) {
    const detail = `The batch is valid, but its ${newJobs.length} jobs exceed the ${LIMITS.dryRunBytes / 2 ** 20} MiB that a dry run can list. Narrow the selectors or shorten the prompts for the dry run`;
    throw new ValidationError([{ path: [], detail }]);
  }
  const jobs = newJobs.map(({ spec }) => spec);
  const jobsByRoute = new Map<string, number>();
  for (const job of jobs) jobsByRoute.set(routeKey(job), (jobsByRoute.get(routeKey(job)) ?? 0) + 1);
  const histories = await Promise.all(
    [...jobsByRoute].map(async ([route, count]) => ({ jobs: count, costsUsd: await store.jobs.recentCosts(route) })),
  );
  const warnings = [...(planned.warnings ?? []), ...(await repositoryWarnings(workspaces, jobs))];
  return { dry_run: true, jobs, ...planShape(jobs, order), cost: costRange(histories), warnings };
}

/** What the jobs that start from one commit do with it. */
interface Use {
  target: Target;
  repeatsSetup: boolean;
  /** A job without `verify` counts as an empty command. */
  verifyCommands: Set<string>;
}

async function repositoryWarnings(workspaces: Workspaces, jobs: JobSpec[]): Promise<string[]> {
  const commits = new Map<string, Use>();
  for (const job of jobs) {
    const target = targetOf(job);
    if (!target) continue;
    const key = `${target.base_commit} ${target.repo}`;
    const use = commits.get(key) ?? { target, repeatsSetup: false, verifyCommands: new Set() };
    use.repeatsSetup ||= job.setup !== undefined && !job.setup_inputs;
    use.verifyCommands.add(job.verify ?? '');
    commits.set(key, use);
  }

  const signal = AbortSignal.timeout(INSPECTION_TIMEOUT_MS);
  const warnings: string[] = [];
  for (const use of [...commits.values()].slice(0, MAX_INSPECTED)) {
    const found = await inspect(workspaces, use, signal).catch((error: unknown) => [
      `The repository was not checked for Git LFS, filters and submodules. ${signal.aborted ? 'Fetching it took too long.' : messageOf(error)}`,
    ]);
    warnings.push(...found.map((warning) => (commits.size > 1 ? `${use.target.repo}: ${warning}` : warning)));
  }
  if (commits.size > MAX_INSPECTED) warnings.push(`Only the first ${MAX_INSPECTED} repositories were checked.`);
  return warnings;
}

async function inspect(
  workspaces: Workspaces,
  { target, repeatsSetup, verifyCommands }: Use,
  signal: AbortSignal,
): Promise<string[]> {
  const found = [
    ...(await workspaces.unmetRequirements(target, signal)),
    ...(await commitHookWarnings(workspaces, target, verifyCommands)),
  ];
  const inputs = repeatsSetup ? suggestSetupInputs((await workspaces.readTree(target)).paths) : [];
  if (inputs.length === 0) return found;
  return [
    ...found,
    `\`setup\` will run again in every attempt. To run it once per machine, add setup_inputs: ${JSON.stringify(inputs)}`,
  ];
}

/** Returns the lock files nearest to the repository's root, and their manifests. */
function suggestSetupInputs(paths: string[]): string[] {
  const depthOf = (path: string) => path.split('/').length;
  const locks = paths.filter((path) => LOCK_FILES.has(basename(path))).sort((a, b) => depthOf(a) - depthOf(b));
  const nearest = locks.filter((path) => depthOf(path) === depthOf(locks[0] ?? '')).slice(0, MAX_SUGGESTED_INPUTS);
  const manifests = [...new Set(nearest.map((path) => LOCK_FILES.get(basename(path))))].flatMap((name) => {
    const found = paths.filter((path) => basename(path) === name);
    return found.length > 1 ? `**/${name}` : found;
  });
  return [...nearest, ...manifests];
}
