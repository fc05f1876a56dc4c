import { inert } from '../jobs/inert-text.ts';
import type { GitObjectStore } from '../workspace/git/object-store.ts';
import type { Change, Edit } from '../workspace/git/trees.ts';
import { merge } from '../workspace/landing/merge.ts';
import type { WorkCommit } from './history.ts';

export interface PartCommit extends WorkCommit {
  /** Whether the message's body is an agent's answer. Any other text is a person's, and is kept as it is. */
  hasAgentsBody: boolean;
}

/** Everything that a part's commits are built from. */
export interface PartSource {
  /** The commit of the base that the part starts from. */
  base: string;
  commits: PartCommit[];
  changes: Change[];
  /** The subject of the part's one commit, if it is squashed. */
  squashAs: string | undefined;
}

/** Beyond this many, a squashed commit lists only the subjects that a person wrote. */
const MAX_SQUASHED_SUBJECTS = 100;
const TRAILER = /^[\w-]+: /;

/** Commits a part's work on top of the base, and returns the last commit. Its files are exactly the result branch's. */
export async function commitPart(objects: GitObjectStore, source: PartSource): Promise<string> {
  const { base, commits, changes, squashAs } = source;
  const finalTree = await objects.edit(base, changes);
  if (squashAs !== undefined) return objects.commit(finalTree, base, squashedMessage(squashAs, commits));

  const lastToChange = new Map(commits.flatMap((commit) => commit.changes.map(({ path }) => [path, commit])));
  const net = await netChanges(objects, source, [...lastToChange.keys()]);
  const entries = new Map(Array.from(net, ([path, { before }]) => [path, before]));
  let [head, headTree] = [base, await objects.edit(base, [])];

  /** Applies a change of a file that the base, or a job that was reverted later, has changed too. */
  async function mergedEdits({ id, parent }: WorkCommit, paths: string[]): Promise<Edit[]> {
    if (!id || !parent || paths.length === 0) return [];
    const { tree, conflicts } = await merge(objects, parent, `${id}^{tree}`, head);
    // A conflict is left to the last commit that changes the file, which has the result branch's resolution.
    const clean = new Set(paths.filter((path) => !conflicts.some((conflict) => conflict.path === path)));
    return (await objects.changes(head, tree)).filter(({ path }) => clean.has(path));
  }

  for (const commit of commits) {
    const edits: Edit[] = [];
    const diverged: string[] = [];
    for (const { path, before, after } of commit.changes) {
      if (lastToChange.get(path) === commit) edits.push({ path, after: net.get(path)?.after ?? null });
      else if (entries.get(path) === before) edits.push({ path, after });
      else diverged.push(path);
    }
    edits.push(...(await mergedEdits(commit, diverged)));
    for (const { path, after } of edits) entries.set(path, after);
    const tree = commit === commits.at(-1) ? finalTree : await objects.edit(headTree, edits);
    if (tree !== headTree) [head, headTree] = [await objects.commit(tree, head, commitMessageOf(commit)), tree];
  }
  return head;
}

/** How each of `paths` starts and ends. The whole base is listed only if a file ends as it started. */
async function netChanges(objects: GitObjectStore, source: PartSource, paths: string[]): Promise<Map<string, Change>> {
  const net = new Map(source.changes.map((change) => [change.path, change]));
  const restored = paths.filter((path) => !net.has(path));
  const inBase = restored.length > 0 ? await objects.list(source.base) : undefined;
  for (const path of restored) {
    const entry = inBase?.get(path) ?? null;
    net.set(path, { path, before: entry, after: entry });
  }
  return net;
}

const subjectOf = ({ message }: WorkCommit): string => message.split('\n', 1)[0] ?? '';
const creditsOf = ({ jobId, author }: WorkCommit): string[] => (author && !jobId ? [`Co-authored-by: ${author}`] : []);
const paragraphs = (...texts: string[]): string => `${texts.filter(Boolean).join('\n\n')}\n`;

function commitMessageOf(commit: PartCommit): string {
  if (!commit.hasAgentsBody) return paragraphs(commit.message.trimEnd(), ...creditsOf(commit));
  // Earlier versions of Sluice committed an answer as it was.
  const subject = subjectOf(commit);
  return subject + inert(commit.message.slice(subject.length));
}

/** Splits the body that a person wrote for a commit into its paragraphs and its trailers, without Sluice's own. */
function writtenBodyOf({ message, hasAgentsBody }: PartCommit): { texts: string[]; trailers: string[] } {
  if (hasAgentsBody) return { texts: [], trailers: [] };
  const body = message.split('\n').slice(1).join('\n');
  const texts = body
    .replace(/^Sluice-(Job|Round): .*\n?/gm, '')
    .split(/\n{2,}/)
    .map((text) => text.replace(/^\n|\n$/g, ''))
    .filter(Boolean);
  const lastLines = texts.at(-1)?.split('\n') ?? [];
  return lastLines.every((line) => TRAILER.test(line))
    ? { texts: texts.slice(0, -1), trailers: lastLines }
    : { texts, trailers: body.match(/^Signed-off-by: .*/gm) ?? [] };
}

/**
 * Lists the commits' subjects, each followed by the body that a person wrote. A batch often gives all its jobs the same
 * body, so each paragraph appears once. A person's text is never left out, because a forge may act on it.
 */
export function squashedMessage(subject: string, commits: PartCommit[]): string {
  const seen = new Set<string>();
  const trailers = new Set(commits.flatMap(creditsOf));
  const items: string[] = [];
  for (const commit of commits) {
    if (commit.hasAgentsBody && items.length >= MAX_SQUASHED_SUBJECTS) continue;
    const body = writtenBodyOf(commit);
    const texts = body.texts.filter((text) => !seen.has(text));
    for (const text of texts) seen.add(text);
    for (const trailer of body.trailers) trailers.add(trailer);
    const item = `- ${subjectOf(commit)}`;
    items.push(texts.length > 0 ? paragraphs(item, ...texts) : item);
  }
  if (commits.length > items.length) items.push(`- and ${commits.length - items.length} more`);
  return paragraphs(subject, items.join('\n').trimEnd(), [...trailers].join('\n'));
}
