import { setImmediate } from 'node:timers/promises';
import { groupBy } from '../jobs/collections.ts';
import { commonLength } from '../jobs/conversation/shared-prefix.ts';
import { MAX_SUBJECT_LENGTH, subjectOf } from '../jobs/fields/commits.ts';

interface Job {
  id: string;
  spec: { prompt: string; key?: string; commit_message?: string; default_subject?: string };
}

const JOBS_PER_YIELD = 5000;
/** Bounds the text that is searched around the place where a prompt differs from the others. */
const WINDOW = 300;
/** Everything up to the last line break or end of a sentence. */
const EARLIER_SENTENCES = /^.*(?:\n|[.!?]\s|[。！？])\s*/s;

/**
 * Gives a `default_subject` to the jobs whose prompts have the same first line, as when they start with one guide. It is
 * the sentence in which the job's prompt differs from the others. If that is not unique, the job's name is added.
 */
export async function markDefaultSubjects(jobs: Job[]): Promise<void> {
  const unnamed = jobs.filter(({ spec }) => spec.commit_message === undefined);
  for (const group of duplicates(unnamed)) {
    // In sorted order, the prompt that shares most with a job's own is next to it.
    group.sort(({ spec: a }, { spec: b }) => (a.prompt < b.prompt ? -1 : 1));
    let sharedWithPrevious = 0;
    for (const [i, { spec }] of group.entries()) {
      const sharedWithNext = commonLength([spec.prompt, group[i + 1]?.spec.prompt ?? '']);
      spec.default_subject = subjectAt(spec.prompt, Math.max(sharedWithPrevious, sharedWithNext));
      sharedWithPrevious = sharedWithNext;
      if ((i + 1) % JOBS_PER_YIELD === 0) await setImmediate();
    }
  }
  for (const { id, spec } of duplicates(unnamed).flat())
    spec.default_subject = `${currentSubject(spec)} (${spec.key ?? id})`;
}

const currentSubject = ({ default_subject, prompt }: Job['spec']): string => default_subject ?? subjectOf(prompt);

/** The groups of jobs that have the same subject. */
function duplicates(jobs: Job[]): Job[][] {
  const groups = groupBy(jobs, ({ spec }) => currentSubject(spec));
  return [...groups.values()].filter((group) => group.length > 1);
}

/** The sentence of `prompt` that goes on at `from`. A long one loses its start, so that the word there stays visible. */
function subjectAt(prompt: string, from: number): string | undefined {
  const blanks = prompt.slice(from).search(/\S/);
  if (blanks < 0) return undefined;
  const position = from + blanks;
  const rest = prompt.slice(position, position + WINDOW);
  const start = prompt.slice(Math.max(0, position - WINDOW), position).replace(EARLIER_SENTENCES, '');
  const word = /^\S{0,40}/.exec(rest)?.[0] ?? '';
  const room = MAX_SUBJECT_LENGTH - 2 - word.length;
  const shown = start.length > room ? `…${start.slice(-room).replace(/^\S*\s+/, '')}` : start;
  return subjectOf(shown + rest).toWellFormed();
}
