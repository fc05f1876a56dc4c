import { decodePath } from './files/disk.ts';
import { inTimeSlice } from './files/time-slice.ts';
import type { SavedState } from './format.ts';
import { gitError } from './git/git.ts';
import type { GitObjectStore } from './git/object-store.ts';
import type { Change, TreeEntry } from './git/trees.ts';
import { extractWork } from './landing/work.ts';
import type { FileVersions, WorkDiff } from './types.ts';
import type { WorkArea } from './work-areas.ts';

const MIB = 2 ** 20;
const MAX_TEXT_BYTES = MIB;
/** Searching text for flags can take a hundred times its size in memory, if it is all tests. */
const MAX_TOTAL_TEXT_BYTES = 8 * MIB;

/** The diff of a job that has never had a workspace. */
export const EMPTY_DIFF: WorkDiff = {
  paths: [],
  diffstat: { files: 0, insertions: 0, deletions: 0 },
  hasSubmoduleEdits: false,
  read: async () => [],
  readSince: async () => undefined,
  patch: async () => '',
};

/** Compares the job's own work in `saved`, in the form that would land, with the commit that it started from. */
export async function diffWork(area: WorkArea, saved: SavedState): Promise<WorkDiff> {
  const { objects } = area;
  const { tree } = await extractWork(area, saved);
  const changes = await objects.changes(saved.start, tree);
  const hasSubmoduleEdits = saved.submoduleEdits !== undefined;
  if (changes.length === 0) return { ...EMPTY_DIFF, hasSubmoduleEdits };

  const diffArgs = (format: string): string[] => ['diff-tree', '-r', '--find-renames', format, saved.start, tree];
  return {
    paths: changes.map(({ path }) => decodePath(path)),
    diffstat: parseNumstat(await objects.git.text(diffArgs('--numstat'))),
    hasSubmoduleEdits,
    read: (needsText) => readVersions(area, changes, needsText),

    async readSince(commit, files, needsText) {
      if ((await objects.missing([commit])).size > 0) return undefined;
      const wanted = new Set([...files, ...changes.map(({ path }) => decodePath(path))]);
      const since = await objects.changes(await objects.git.text(['rev-parse', `${commit}^`]), tree);
      return readVersions(
        area,
        since.filter(({ path }) => wanted.has(decodePath(path))),
        needsText,
      );
    },

    async patch(maxBytes) {
      const args = diffArgs('--patch');
      const result = await objects.git.tryRun(args, { maxBytes });
      if (result.overflowed) return undefined;
      if (result.code !== 0) throw gitError(args, result);
      return result.stdout.toString();
    },
  };
}

/** Git prints `-` for the counts of a binary file. */
function parseNumstat(output: string): WorkDiff['diffstat'] {
  const rows = output.split('\n').map((line) => line.split('\t'));
  const sum = (column: number): number => rows.reduce((total, row) => total + (Number(row[column]) || 0), 0);
  return { files: rows.length, insertions: sum(0), deletions: sum(1) };
}

async function readVersions(
  { objects }: WorkArea,
  changes: readonly Change[],
  needsText: (path: string) => boolean,
): Promise<FileVersions[]> {
  const wanted = changes.filter(({ path }) => needsText(decodePath(path)));
  const unread = await findTooLarge(objects, wanted);
  const entries = wanted.filter((change) => !unread.has(change)).flatMap(entriesOf);
  // Each entry is used as its own path, so that both sides of a file are in one result.
  const contents = await objects.contents(entries.map((entry) => ({ path: entry, after: entry })));
  const isBinary = (change: Change): boolean => entriesOf(change).some((entry) => contents.get(entry)?.includes(0));
  for (const change of wanted) if (isBinary(change)) unread.set(change, 'It is binary or UTF-16');

  // One side alone is not read either, because it would look as if all its text had been added or removed.
  function versionsOf(change: Change): FileVersions {
    const unreadReason = unread.get(change);
    const textOf = (entry: TreeEntry | null): string | undefined =>
      entry === null ? undefined : unreadReason ? '' : (contents.get(entry)?.toString() ?? '');
    return { path: decodePath(change.path), before: textOf(change.before), after: textOf(change.after), unreadReason };
  }
  const versions: FileVersions[] = [];
  for (const change of changes) versions.push(await inTimeSlice(() => versionsOf(change)));
  return versions;
}

const entriesOf = ({ before, after }: Change): TreeEntry[] => [before, after].filter((entry) => entry !== null);

/** Gives the limit that each file exceeds. The smallest files count first, so that large ones cannot crowd them out. */
async function findTooLarge(objects: GitObjectStore, changes: Change[]): Promise<Map<Change, string>> {
  const measure = async (change: Change) => {
    const [before, after] = await Promise.all([objects.sizeOf(change.before), objects.sizeOf(change.after)]);
    return { change, largest: Math.max(before, after), bytes: before + after };
  };
  const files = (await Promise.all(changes.map(measure))).sort((a, b) => a.bytes - b.bytes);
  const tooLarge = new Map<Change, string>();
  let total = 0;
  for (const { change, largest, bytes } of files) {
    if (largest > MAX_TEXT_BYTES) tooLarge.set(change, `It is over ${MAX_TEXT_BYTES / MIB} MiB`);
    else if ((total += bytes) > MAX_TOTAL_TEXT_BYTES)
      tooLarge.set(change, `The change has over ${MAX_TOTAL_TEXT_BYTES / MIB} MiB of text`);
  }
  return tooLarge;
}
