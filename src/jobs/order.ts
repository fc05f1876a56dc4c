import TinyQueue from 'tinyqueue';
import { MAX_ISSUES, type ValidationIssue } from './validation.ts';

export interface Orderable {
  key?: string;
  depends_on?: string[];
  stage?: number;
}

export interface Ordering {
  /** The jobs' positions, in the order in which they take overlapping scopes. */
  order: number[];
  /** Each issue's path starts with a job's position. */
  issues: ValidationIssue[];
}

const MAX_CYCLE_KEYS_SHOWN = 20;

/**
 * Sorts a batch's jobs topologically: by stage, then dependencies, then position. Every wait between jobs follows this
 * order, so they cannot deadlock. `earlier` gives the stage of each key that is already in the batch.
 */
export function orderJobs(jobs: Orderable[], earlier: ReadonlyMap<string, number> = new Map()): Ordering {
  const issues: ValidationIssue[] = [];
  const stageOf = (position: number): number => jobs[position]?.stage ?? 0;

  const positions = new Map<string, number>();
  for (const [position, { key }] of jobs.entries()) {
    if (key === undefined) continue;
    if (positions.has(key) || earlier.has(key))
      issues.push({
        path: [position, 'key'],
        detail: `Another job of the batch has the key "${key}". Give each job a unique key`,
      });
    else positions.set(key, position);
  }

  const dependencies = jobs.map(({ depends_on = [], stage = 0 }, position) =>
    [...new Set(depends_on)].flatMap((key) => {
      const other = positions.get(key);
      const detail = dependencyIssue(key, stage, other === undefined ? earlier.get(key) : stageOf(other));
      if (detail && issues.length < MAX_ISSUES)
        issues.push({ path: [position, 'depends_on', depends_on.indexOf(key)], detail });
      return other === undefined || detail ? [] : [other];
    }),
  );

  const dependents = jobs.map((): number[] => []);
  for (const [position, others] of dependencies.entries())
    for (const other of others) dependents[other]?.push(position);
  const unmet = dependencies.map((others) => others.length);
  const free = [...jobs.keys()].filter((position) => unmet[position] === 0);
  const ready = new TinyQueue(free, (a, b) => stageOf(a) - stageOf(b) || a - b);
  const order: number[] = [];
  for (let next = ready.pop(); next !== undefined; next = ready.pop()) {
    order.push(next);
    for (const dependent of dependents[next] ?? []) {
      unmet[dependent] = (unmet[dependent] ?? 0) - 1;
      if (unmet[dependent] === 0) ready.push(dependent);
    }
  }

  if (order.length < jobs.length) issues.push(cycleIssue(jobs, dependencies, unmet));
  return { order, issues: issues.slice(0, MAX_ISSUES) };
}

function dependencyIssue(key: string, stage: number, dependencyStage: number | undefined): string | undefined {
  if (dependencyStage === undefined) return `No job of the batch has the key "${key}". Name a job by its \`key\``;
  return dependencyStage > stage
    ? `"${key}" is in stage ${dependencyStage}, which starts only after this job's stage ${stage}. Move one of them`
    : undefined;
}

/** Every unsorted job depends on another unsorted job, so following those dependencies must reach a cycle. */
function cycleIssue(jobs: Orderable[], dependencies: number[][], unmet: number[]): ValidationIssue {
  const visited = new Set<number>();
  let at = unmet.findIndex(Boolean);
  while (!visited.has(at)) {
    visited.add(at);
    at = dependencies[at]?.find((other) => unmet[other]) ?? at;
  }
  const steps = [...visited];
  const keys = steps.slice(steps.indexOf(at)).map((position) => `"${jobs[position]?.key}"`);
  const shown = keys.length > MAX_CYCLE_KEYS_SHOWN ? [...keys.slice(0, MAX_CYCLE_KEYS_SHOWN), '…'] : keys;
  return {
    path: [at, 'depends_on'],
    detail: `The dependencies form a cycle: ${[...shown, keys[0]].join(' → ')}. Remove one of them`,
  };
}
