// Searches jobs by reading an index in short steps, so that neither Redis nor the event loop is busy for long.
import type { JobError, JobResult } from '../../jobs/job.ts';
import { normalizeScope } from '../../jobs/scope/scope.ts';
import { MAX_PAGE_BYTES, type Page, type PageRequest, readPage, readRecord } from '../pages.ts';
import { type JobRecord, jsonIn, numberIn, specOf } from '../records.ts';
import type { RunScript } from '../scripts.ts';

/** The most that one script reads. Larger steps hold up the workers' scripts, and smaller ones add round trips. */
const STEP = { jobs: 250, bytes: 1024 * 1024 };
/** After this many steps a page ends, whatever it has found, so that no request takes long. */
const STEPS_PER_PAGE = 20;

const FIELDS = ['state', 'key', 'spec', 'result', 'errors'];

function searchedTextsOf(record: JobRecord): string[] {
  const { key, prompt, scope = [] } = specOf(record);
  const { write, read } = normalizeScope(scope);
  const result = record.state === 'succeeded' ? jsonIn<JobResult>(record, 'result') : undefined;
  const errors = jsonIn<JobError[]>(record, 'errors') ?? [];
  return [
    [record.id, record.key ?? key ?? '', prompt],
    write,
    read,
    result?.files ?? [],
    errors.flatMap(({ reason, message }) => [reason, message]),
  ].flat();
}

/** Uses upper case, because the lower case of a Greek sigma depends on its place in a word. */
const foldCase = (text: string): string => text.toUpperCase();

const lengthOf = ({ spec, instructions = '', result = '', errors = '' }: JobRecord): number =>
  spec.length + instructions.length + result.length + errors.length;

/** Reads the next jobs of an index that contain `text`. `batchId` is as for `readPage`. */
export async function searchPage(
  run: RunScript,
  index: string,
  page: PageRequest,
  { text, batchId }: { text: string; batchId?: string },
): Promise<Page<JobRecord>> {
  const wanted = foldCase(text);
  const isMatch = (record: JobRecord): boolean => searchedTextsOf(record).some((one) => foldCase(one).includes(wanted));
  const options = { batchId, fields: FIELDS, maxBytes: STEP.bytes };

  const items: JobRecord[] = [];
  let [after, length] = [page.after, 0];
  for (let steps = 0; steps < STEPS_PER_PAGE; steps++) {
    const step = await readPage<JobRecord>(run, index, { ...page, after, limit: STEP.jobs }, options);
    for (const candidate of step.items) {
      if (isMatch(candidate)) {
        // A full page ends at the next match, so that a cursor seldom leads to an empty page.
        if (items.length === page.limit || length > MAX_PAGE_BYTES) return { items, next: after };
        const record = await readRecord<JobRecord>(run, candidate.id);
        // The job may have expired since this step read it.
        if (record) items.push(record);
        length += lengthOf(record ?? candidate);
      }
      after = numberIn(candidate, 'position');
    }
    after = step.next;
    if (after === undefined || step.items.length === 0) break;
  }
  return { items, next: after };
}
