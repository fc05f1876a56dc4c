import type { Store } from '../git/store.ts';
import type { CommitNote } from '../types.ts';

const oneLine = (text: string) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
const trailerOf = (jobId: string) => `Sluice-Job: ${oneLine(jobId)}`;

/** The trailer is the last line. Lines of the note that look like it are quoted, so that no reader is misled. */
export function commitMessage({ jobId, subject, body }: CommitNote): string {
  const paragraphs = [oneLine(subject) || `Job ${oneLine(jobId)}`, body.replaceAll('\0', '').trim()];
  const text = paragraphs.filter(Boolean).join('\n\n');
  return `${text.replace(/^(?=[ \t]*sluice-job[ \t]*:)/gim, '> ')}\n\n${trailerOf(jobId)}\n`;
}

/** The job's commit among those that `tip` has gained since `base`. */
export async function findLanding(store: Store, jobId: string, base: string, tip: string): Promise<string | undefined> {
  if (tip === base) return undefined;
  const trailer = trailerOf(jobId);
  // A machine that joined late has fetched only the branch, which need not descend from the base.
  const range = ['--ignore-missing', tip, `^${base}`, '--'];
  const log = await store.git.text(['log', '-z', '--format=%H%n%B', '--fixed-strings', `--grep=${trailer}`, ...range]);
  const landing = log.split('\0').find((commit) => commit.trimEnd().endsWith(`\n${trailer}`));
  return landing?.split('\n', 1)[0];
}
