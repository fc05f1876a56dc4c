import type { SavedState } from '../format.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import { type Edit, idOf, isSubmodule } from '../git/trees.ts';
import type { Checkout, Files } from './checkout.ts';
import { isWithin, parentFolders } from './disk.ts';
import { isIgnoreFile } from './scan.ts';

export interface ScopeRules extends Pick<SavedState, 'start' | 'setupChanges'> {
  allows: (path: string) => boolean;
  /** The paths that are saved even if they are ignored. */
  tracked: Set<string>;
  /** The same as in `Checkout.read`. */
  maxFileBytes?: number;
}

export interface EnforceResult {
  files: Files;
  /** The given `setupChanges`, without the files whose content is no longer available. */
  setupChanges: Edit[];
  undone: Set<string>;
}

/** Each pass handles one more level of ignore files. Only a process that keeps writing can exceed this limit. */
const MAX_PASSES = 20;

/** Undoes every change outside the scope, and writes the resulting files to a tree. */
export async function enforceScope(
  objects: GitObjectStore,
  checkout: Checkout,
  scope: ScopeRules,
): Promise<EnforceResult> {
  const undone = new Set<string>();
  const tracked = new Set(scope.tracked);
  let { setupChanges } = scope;

  for (let pass = 1; ; pass++) {
    const files = await checkout.read(tracked, scope.maxFileBytes);
    let undoEdits = await undoEditsFor(objects, files.tree, { ...scope, setupChanges }, checkout.ignored);
    const lost = await pathsWithMissingBlobs(objects, undoEdits);
    if (lost.size > 0) {
      setupChanges = setupChanges.filter(({ path }) => !lost.has(path));
      undoEdits = await undoEditsFor(objects, files.tree, { ...scope, setupChanges }, checkout.ignored);
    }
    const selfIgnoring = selfIgnoringFiles(checkout.ignored, scope);
    if (undoEdits.length + selfIgnoring.length === 0) return { files, setupChanges, undone };

    if (pass === MAX_PASSES) {
      for (const { path } of undoEdits) undone.add(path);
      return { files: { ...files, tree: await objects.edit(files.tree, undoEdits) }, setupChanges, undone };
    }

    // An ignored file that was added by force may be one that `setup` made, so untracking is tried before removal.
    const fromSetup = new Set(setupChanges.map(({ path }) => path));
    const added = undoEdits.filter(({ path, after }) => !after && tracked.has(path) && !fromSetup.has(path));
    for (const { path } of added) {
      tracked.delete(path);
      undone.add(path);
    }
    if (added.length > 0) continue;

    // Out-of-scope ignore files are undone first and alone, because they may hide work or expose ignored files.
    const rules = [...selfIgnoring, ...undoEdits.filter(({ path }) => isIgnoreFile(path))];
    const edits = rules.length > 0 ? outermost(rules) : undoEdits;
    await checkout.apply(edits);
    for (const { path, after } of edits) {
      undone.add(path);
      if (after) tracked.add(path);
    }
  }
}

async function undoEditsFor(
  objects: GitObjectStore,
  tree: string,
  scope: ScopeRules,
  ignored: Set<string>,
): Promise<Edit[]> {
  const changes = new Map((await objects.changes(scope.start, tree)).map((change) => [change.path, change]));
  const wanted = new Map(Array.from(changes.values(), ({ path, before }) => [path, before]));
  for (const { path, after } of scope.setupChanges) {
    // A file from `setup` that has since become ignored is missing only from the tree.
    if (changes.get(path)?.after === after || (!changes.has(path) && isWithin(ignored, path))) wanted.delete(path);
    else wanted.set(path, after);
  }
  return Array.from(wanted, ([path, after]) => ({ path, after })).filter(({ path }) => !scope.allows(path));
}

/**
 * Finds out-of-scope ignore files that hide both themselves and in-scope work. Only those in a folder with tracked
 * files count, because tools write one into each cache folder that they create.
 */
function selfIgnoringFiles(ignored: Set<string>, scope: ScopeRules): Edit[] {
  const holds = (paths: Set<string>, rule: string, test: (path: string) => boolean) => {
    const folder = rule.slice(0, -'.gitignore'.length);
    return [...paths].some((path) => path.startsWith(folder) && test(path));
  };
  return [...ignored]
    .filter((rule) => isIgnoreFile(rule) && !scope.allows(rule))
    .filter((rule) => ![...parentFolders([rule])].some((folder) => ignored.has(folder)))
    .filter((rule) => holds(scope.tracked, rule, () => true) && holds(ignored, rule, scope.allows))
    .map((path) => ({ path, after: null }));
}

/** Keeps only the shallowest ignore files, because they may ignore the deeper ones, such as those in `node_modules`. */
function outermost(rules: Edit[]): Edit[] {
  const depth = ({ path }: Edit) => path.split('/').length;
  const least = rules.reduce((least, rule) => Math.min(least, depth(rule)), Infinity);
  return rules.filter((rule) => depth(rule) === least);
}

/** A snapshot has the content that `setup` wrote to a file only until the agent overwrites that file. */
async function pathsWithMissingBlobs(objects: GitObjectStore, edits: Edit[]): Promise<Set<string>> {
  const blobs = edits.flatMap(({ path, after }) => (after && !isSubmodule(after) ? [{ path, id: idOf(after) }] : []));
  const missing = await objects.missing(blobs.map(({ id }) => id));
  return new Set(blobs.filter(({ id }) => missing.has(id)).map(({ path }) => path));
}
