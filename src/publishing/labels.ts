import { runInNewContext } from 'node:vm';
import type { PublishRequest } from '../jobs/publication.ts';
import { decodePath } from '../workspace/files/disk.ts';
import type { GitObjectStore } from '../workspace/git/object-store.ts';
import type { Change } from '../workspace/git/trees.ts';
import { PublishError } from './errors.ts';
import type { CodeOwnersFormat } from './forges/forge.ts';
import type { Group } from './groups.ts';

/** GitHub ignores a larger file. */
const MAX_CODEOWNERS_BYTES = 3 * 2 ** 20;
/** Gitea's patterns are regular expressions, and one that is quick in Go can take years in JavaScript. */
const MATCH_TIMEOUT_MS = 5000;

/** Where to look for a CODEOWNERS file. */
export interface OwnersSource {
  objects: GitObjectStore;
  commit: string;
  formats: CodeOwnersFormat[];
}

/** Returns a function that labels a group with the folder or the owners that most of its files have. */
export async function groupLabeller(
  splitBy: PublishRequest['split_by'],
  changes: Change[],
  source: OwnersSource,
): Promise<(group: Group) => string> {
  if (splitBy !== 'directory' && splitBy !== 'owner') return () => '';
  const labelOf = splitBy === 'owner' ? await ownersLabeller(source) : topFolderOf;
  const labels = withTimeout(() => new Map(changes.map(({ path }) => [path, labelOf(decodePath(path))])));
  return (group) => mostCommon(group.changes.map(({ path }) => labels.get(path) ?? ''));
}

const topFolderOf = (path: string): string => /^[^/]+\//.exec(path)?.[0] ?? 'top level';

async function ownersLabeller({ objects, commit, formats }: OwnersSource): Promise<(path: string) => string> {
  const candidates = formats.flatMap(({ paths, parse }) => paths.map((path) => ({ path, parse })));
  for (const { path, parse } of candidates) {
    const args = ['cat-file', 'blob', `${commit}:${path}`];
    const { code, stdout, overflowed } = await objects.git.tryRun(args, { maxBytes: MAX_CODEOWNERS_BYTES });
    if (overflowed) throw new PublishError(`${path} is larger than 3 MiB. Shorten it, or change split_by.`);
    if (code !== 0) continue;
    const ownersOf = parse(stdout.toString().split('\n').map(trim));
    return (file) =>
      [...new Set(ownersOf(file))]
        .sort()
        .join(' ')
        .replace(/(?<!\S)@+/g, '') || 'unowned';
  }
  const places = [...new Set(candidates.map(({ path }) => path))].join(', ');
  throw new PublishError(`The base has no CODEOWNERS file. Add one of ${places}, or change split_by.`);
}

/** Also removes a byte order mark and a carriage return. */
const trim = (line: string): string => line.trim();

function withTimeout<Result>(compute: () => Result): Result {
  try {
    return runInNewContext('compute()', { compute }, { timeout: MATCH_TIMEOUT_MS }) as Result;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new PublishError('Matching the patterns in CODEOWNERS took too long. Simplify them, or change split_by.');
  }
}

/** The first one wins a tie. */
function mostCommon(labels: string[]): string {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0] ?? '';
}
