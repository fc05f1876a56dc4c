// Finds input that is valid but probably does not mean what its author meant.
import { isAbsolute } from 'node:path';
import type { BatchInput, JobFields, JobSpec } from '../../jobs/submission.ts';
import { targetOf } from '../../workspace/target.ts';
import { sampleOf } from '../for-each/warnings.ts';
import type { Planner } from '../planner.ts';
import { PathChecker, pathsIn } from './paths.ts';
import { placeholderWarnings } from './placeholders.ts';

/** A mistake is usually repeated in every job, and a few examples show it. */
const MAX_OF_A_KIND = 5;
/** Listing a repository's files takes time, so only this many are listed. */
const MAX_REPOSITORIES = 20;
/** What a word processor makes of a quote, of `--` or of a space. In a shell these are ordinary characters. */
const TYPOGRAPHIC = /(?<=^|[\s=])(?:[“‘][^\n“”‘’]*[”’]|[–—]\p{L}\S*)|\w{0,20}\u00a0\w{0,20}/gu;

/** Returns the warnings for a submission. `jobs` are its planned jobs. */
export async function warningsOf(planner: Planner, input: BatchInput, jobs: JobSpec[]): Promise<string[]> {
  return [placeholderWarnings(input), commandWarnings(input), await pathWarnings(planner, jobs)].flatMap((all) => {
    const warnings = [...new Set(all)];
    const rest = warnings.length > MAX_OF_A_KIND ? ['There are more warnings like the last.'] : [];
    return [...warnings.slice(0, MAX_OF_A_KIND), ...rest];
  });
}

function commandWarnings({ jobs = [], for_each = [], defaults = {}, final_verify }: BatchInput): string[] {
  const written: (JobFields & { command?: string })[] = [defaults, for_each, jobs].flat();
  const commands = written.flatMap(({ setup, transform, verify, command }) => [setup, transform, verify, command]);
  return [...new Set([...commands, final_verify])].flatMap((command = '') => {
    // Inside straight quotes, such characters are text that the command is meant to handle.
    const found = command.replace(/'[^']*'|"[^"]*"/g, "''").match(TYPOGRAPHIC);
    return found
      ? `A command has curly quotes, a long dash or a no-break space, which a shell takes as text: ${sampleOf(found)}. Type it again in plain characters.`
      : [];
  });
}

async function pathWarnings(planner: Planner, jobs: JobSpec[]): Promise<string[]> {
  const checkers = new Map<string, PathChecker>();
  const warnings: string[] = [];
  for (const job of jobs) {
    const paths = pathsIn(job);
    if (paths.length === 0) continue;
    const target = targetOf(job);
    const key = `${target?.base_commit} ${target?.repo}`;
    // A submission does not wait to fetch a remote repository, so there only the spelling is checked.
    const isListed = target && isAbsolute(target.repo) && checkers.size < MAX_REPOSITORIES;
    const checker = checkers.get(key) ?? new PathChecker(isListed ? (await planner.treeOf(target)).paths : []);
    checkers.set(key, checker);

    for (const [field, entry] of paths) {
      const reading = checker.betterReadingOf(entry);
      if (!reading) continue;
      const owner = job.key === undefined ? '' : ` of the job ${JSON.stringify(job.key)}`;
      warnings.push(
        `${JSON.stringify(entry)} in the \`${field}\`${owner} matches no committed file. Did you mean ${JSON.stringify(reading)}?`,
      );
      if (warnings.length > MAX_OF_A_KIND) return warnings;
    }
  }
  return warnings;
}
