import { decodePath } from './files/disk.ts';
import type { SavedState } from './format.ts';
import { gitError } from './git/git.ts';
import type { Change } from './git/trees.ts';
import { extractWork } from './landing/work.ts';
import type { FileVersions, WorkDiff } from './types.ts';
import type { WorkArea } from './work-areas.ts';

const MAX_TEXT_BYTES = 2 ** 20;

/** The diff of a job that has never had a workspace. */
export const EMPTY_DIFF: WorkDiff = {
  paths: [],
  diffstat: { files: 0, insertions: 0, deletions: 0 },
  hasSubmoduleEdits: false,
  read: async () => [],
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
  const entries = changes
    .filter(({ path }) => needsText(decodePath(path)))
    .flatMap(({ before, after }) => [before, after].filter((entry) => entry !== null));
  // Using each entry as its own path reads both sides of every file with one process.
  const contents = await objects.contents(
    entries.map((entry) => ({ path: entry, after: entry })),
    MAX_TEXT_BYTES,
  );
  const textOf = (entry: string | null): string | undefined => {
    if (entry === null) return undefined;
    const content = contents.get(entry);
    return content && !content.includes(0) ? content.toString() : '';
  };
  return changes.map(({ path, before, after }) => ({
    path: decodePath(path),
    before: textOf(before),
    after: textOf(after),
  }));
}
