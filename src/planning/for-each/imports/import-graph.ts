import { posix } from 'node:path';
import type { Tree } from '../../../workspace/types.ts';
import { componentsOf, type Graph } from '../graph.ts';
import { type Item, TemplateError } from '../placeholders.ts';
import { append, foldersAbove, MAX_SOURCE_MIB, SourceFiles } from '../source-files.ts';
import { sampleOf, type Warn } from '../warnings.ts';
import { go } from './go.ts';
import { javascript } from './javascript.ts';
import { jvm } from './jvm.ts';
import type { FindImports, Language } from './language.ts';
import { python } from './python.ts';

const LANGUAGES = [jvm, python, go, javascript];
const LANGUAGE_NAMES = 'Java, Kotlin, Python, Go, JavaScript or TypeScript';
const MAX_DEPENDENCIES = 1_000_000;

const languageOf = (path: string): Language | undefined => LANGUAGES.find(({ files }) => files.test(path));

const byFolder = (a: string, b: string): number =>
  Number(posix.dirname(a) > posix.dirname(b)) - Number(posix.dirname(a) < posix.dirname(b));

/** Returns the items that each item imports. A folder stands for the files below it that no nearer item has. */
export async function importGraph(items: Item[], tree: Tree, warn: Warn): Promise<Graph<Item>> {
  const itemsAt = new Map<string, Item[]>();
  for (const item of items) {
    if (item.path === undefined)
      throw new TemplateError(`Line ${item.printed?.line} of the output has no "path" field, which \`order\` needs`);
    append(itemsAt, item.path, item);
  }
  const ownerOf = (file: string): string | undefined => [file, ...foldersAbove(file)].find((path) => itemsAt.has(path));

  const files = new SourceFiles(tree);
  const selected = tree.paths.filter((path) => languageOf(path) && ownerOf(path));
  const imports = new Map<string, Set<string>>();
  for await (const [file, used] of followImports(files, selected)) {
    const node = ownerOf(file) ?? file;
    const edges = imports.get(node) ?? new Set();
    for (const other of used) edges.add(ownerOf(other) ?? other);
    imports.set(node, edges);
  }

  const unknown = [...itemsAt.keys()].filter((path) => !imports.has(path) && !files.unread.has(path));
  if (unknown.length > 0) warn(`No imports were read for ${sampleOf(unknown)}: \`order\` reads ${LANGUAGE_NAMES}.`);
  if (files.unread.size > 0) {
    warn(
      `The order may miss imports in ${sampleOf([...files.unread])}, because of a syntax error or a size over ${MAX_SOURCE_MIB} MiB.`,
    );
  }

  const graph = new Map<Item, Item[]>();
  let count = 0;
  for (const [path, used] of withoutUnselected(imports, (node) => itemsAt.has(node))) {
    const dependencies = [...used].flatMap((other) => (other === path ? [] : (itemsAt.get(other) ?? [])));
    for (const item of itemsAt.get(path) ?? []) {
      graph.set(item, dependencies);
      count += dependencies.length;
    }
    if (count > MAX_DEPENDENCIES)
      throw new TemplateError(
        `The imports give over ${MAX_DEPENDENCIES} dependencies. Select fewer files, or use \`directories\``,
      );
  }
  return graph;
}

/** Yields each source file that can be reached from `start`, with the files that it imports. */
async function* followImports(files: SourceFiles, start: string[]): AsyncGenerator<[string, string[]]> {
  const finders = new Map<Language, FindImports>();
  const seen = new Set(start);
  const pending = [...start];
  while (pending.length > 0) {
    for await (const [path, text] of files.read(pending.splice(0).sort(byFolder))) {
      const language = languageOf(path) as Language;
      const findImports = finders.get(language) ?? (await language.prepare(files));
      finders.set(language, findImports);
      const used = await findImports(path, text);
      yield [path, used];
      for (const other of used) {
        if (!seen.has(other) && languageOf(other)) pending.push(other);
        seen.add(other);
      }
    }
  }
}

/**
 * Yields each selected node with the selected nodes that it imports, directly or through unselected ones such as an
 * index file. An indirect import within a cycle is dropped, so that only direct imports can merge jobs.
 */
function* withoutUnselected(
  imports: Graph<string>,
  isSelected: (node: string) => boolean,
): Generator<[string, Set<string>]> {
  /** For each node of a finished component, the selected nodes that an import of it leads to first. */
  const leadsTo = new Map<string, Iterable<string>>();
  const reachedFrom = (node: string): string[] =>
    [...(imports.get(node) ?? [])].flatMap((other) => (isSelected(other) ? other : [...(leadsTo.get(other) ?? [])]));

  for (const component of componentsOf(imports)) {
    for (const node of component.filter(isSelected)) yield [node, new Set(reachedFrom(node))];
    const unselected = component.filter((node) => !isSelected(node));
    const reached = new Set(unselected.flatMap(reachedFrom));
    for (const node of unselected) leadsTo.set(node, reached);
  }
}
