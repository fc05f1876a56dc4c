import type { Target } from './types.ts';

/** Undefined for a job that works in a scratch folder. */
export function targetOf(job: { repo?: string; base_commit?: string; branch?: string | null }): Target | undefined {
  const { repo, base_commit, branch } = job;
  return repo && base_commit && branch ? { repo, base_commit, branch } : undefined;
}
