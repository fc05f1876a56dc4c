import { WORKSPACE_KINDS, type WorkspaceKindName } from '../../../jobs/submission.ts';
import type { Tree } from '../../../workspace/types.ts';
import type { Graph } from '../graph.ts';
import { type Item, pathValuesOf, TemplateError } from '../placeholders.ts';
import { append, MAX_SOURCE_MIB, SourceFiles } from '../source-files.ts';
import { sampleOf, type Warn } from '../warnings.ts';
import { cargo } from './cargo.ts';
import { go } from './go.ts';
import { gradle } from './gradle.ts';
import { maven } from './maven.ts';
import { npm } from './npm.ts';
import type { Packages, WorkspaceKind } from './workspace.ts';

const KINDS: Record<WorkspaceKindName, WorkspaceKind> = { npm, maven, gradle, cargo, go };

/** Returns the packages of the repository's workspaces, in the order of their paths, with those that each depends on. */
export async function packageGraph(kinds: true | WorkspaceKindName[], tree: Tree, warn: Warn): Promise<Graph<Item>> {
  const files = new SourceFiles(tree);
  const workspaces = kinds === true ? await detectWorkspaces(files, warn) : await readWorkspaces(kinds, files, warn);
  if (files.unread.size > 0) warn(`Files over ${MAX_SOURCE_MIB} MiB were not read: ${sampleOf([...files.unread])}.`);

  const used = new Map<string, string[][]>();
  for (const packages of workspaces) for (const [folder, others] of packages) append(used, folder, others);
  if (used.size === 0)
    throw new TemplateError('The workspace matches no committed package. Check the list of its members');
  const items = new Map([...used.keys()].sort().map((folder) => [folder, pathValuesOf(folder, 'package')]));
  return new Map(
    [...items].map(([folder, item]) => [
      item,
      (used.get(folder) ?? []).flat().flatMap((other) => items.get(other) ?? []),
    ]),
  );
}

async function readWorkspaces(kinds: WorkspaceKindName[], files: SourceFiles, warn: Warn): Promise<Packages[]> {
  const workspaces: Packages[] = [];
  for (const kind of kinds) workspaces.push((await KINDS[kind].read(files, warn)) ?? throwNoWorkspace([kind]));
  return workspaces;
}

/** A JavaScript workspace is taken alone, so that a batch that was written for one gets no jobs in other languages. */
async function detectWorkspaces(files: SourceFiles, warn: Warn): Promise<Packages[]> {
  const others = WORKSPACE_KINDS.filter(
    (kind) => kind !== 'npm' && KINDS[kind].rootFiles.some((path) => files.has(path)),
  );
  const javascript = await npm.read(files, warn);
  if (javascript && others.length > 0)
    warn(
      `Only the JavaScript workspace was read. To read the others too, set packages: [${['npm', ...others].join(', ')}]`,
    );
  if (javascript) return [javascript];

  const workspaces = (await Promise.all(others.map((kind) => KINDS[kind].read(files, warn)))).filter(
    (it) => it !== undefined,
  );
  return workspaces.length > 0 ? workspaces : throwNoWorkspace(WORKSPACE_KINDS);
}

function throwNoWorkspace(kinds: readonly WorkspaceKindName[]): never {
  const rootFiles = kinds.flatMap((kind) => KINDS[kind].rootFiles).join(', ');
  throw new TemplateError(
    `No workspace is declared in ${rootFiles}. Declare one at the repository's root, or use \`directories\` with \`order: imports\``,
  );
}
