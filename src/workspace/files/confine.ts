import type { Saved } from '../format.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import { type Edit, idOf, isSubmodule } from '../git/trees.ts';
import type { Checkout, Files } from './checkout.ts';
import { foldersOf } from './disk.ts';
import { isIgnoreFile } from './scan.ts';

export interface Bounds extends Pick<Saved, 'start' | 'residue'> {
  allows: (path: string) => boolean;
  /** The paths that are saved even if they are ignored. */
  tracked: Set<string>;
}

export interface Confined {
  files: Files;
  /** Without the files that can no longer be put back as `setup` left them. */
  residue: Edit[];
  undone: Set<string>;
}

/** Each pass uncovers one more layer of ignore rules. Only a process that keeps writing outlasts this many. */
const MAX_PASSES = 20;

/** Puts back every path that is out of bounds, and stores the files as they then are. */
export async function confine(store: GitObjectStore, checkout: Checkout, bounds: Bounds): Promise<Confined> {
  const undone = new Set<string>();
  const tracked = new Set(bounds.tracked);
  let { residue } = bounds;

  for (let pass = 1; ; pass++) {
    const files = await checkout.read(tracked);
    let repairs = await repairsFor(store, files.tree, { ...bounds, residue }, checkout.ignored);
    const lost = await lostAmong(store, repairs);
    if (lost.size > 0) {
      residue = residue.filter(({ path }) => !lost.has(path));
      repairs = await repairsFor(store, files.tree, { ...bounds, residue }, checkout.ignored);
    }
    const hiders = hiddenRules(checkout.ignored, bounds);
    if (repairs.length + hiders.length === 0) return { files, residue, undone };

    if (pass === MAX_PASSES) {
      for (const { path } of repairs) undone.add(path);
      return { files: { ...files, tree: await store.edit(files.tree, repairs) }, residue, undone };
    }

    // An ignored file that was added by force may be one that `setup` made, so untracking is tried before removal.
    const fromSetup = new Set(residue.map(({ path }) => path));
    const added = repairs.filter(({ path, after }) => !after && tracked.has(path) && !fromSetup.has(path));
    for (const { path } of added) {
      tracked.delete(path);
      undone.add(path);
    }
    if (added.length > 0) continue;

    // Under stray rules, work may be hidden and ignored files may look like strays. So the rules go first, alone.
    const rules = [...hiders, ...repairs.filter(({ path }) => isIgnoreFile(path))];
    const edits = rules.length > 0 ? outermost(rules) : repairs;
    await checkout.apply(edits);
    for (const { path, after } of edits) {
      undone.add(path);
      if (after) tracked.add(path);
    }
  }
}

async function repairsFor(store: GitObjectStore, tree: string, bounds: Bounds, ignored: Set<string>): Promise<Edit[]> {
  const changes = new Map((await store.changes(bounds.start, tree)).map((change) => [change.path, change]));
  const wanted = new Map(Array.from(changes.values(), ({ path, before }) => [path, before]));
  for (const { path, after } of bounds.residue) {
    // A file from `setup` that has since become ignored is missing only from the tree.
    if (changes.get(path)?.after === after || (!changes.has(path) && isWithin(ignored, path))) wanted.delete(path);
    else wanted.set(path, after);
  }
  return Array.from(wanted, ([path, after]) => ({ path, after })).filter(({ path }) => !bounds.allows(path));
}

/**
 * Stray ignore files that hide themselves along with work in bounds. Only those beside tracked files count, because
 * tools write one into each cache folder that they make.
 */
function hiddenRules(ignored: Set<string>, bounds: Bounds): Edit[] {
  const holds = (paths: Set<string>, rule: string, test: (path: string) => boolean) => {
    const folder = rule.slice(0, -'.gitignore'.length);
    return [...paths].some((path) => path.startsWith(folder) && test(path));
  };
  return [...ignored]
    .filter((rule) => isIgnoreFile(rule) && !bounds.allows(rule))
    .filter((rule) => ![...foldersOf([rule])].some((folder) => ignored.has(folder)))
    .filter((rule) => holds(bounds.tracked, rule, () => true) && holds(ignored, rule, bounds.allows))
    .map((path) => ({ path, after: null }));
}

function isWithin(places: Set<string>, path: string): boolean {
  return [path, ...foldersOf([path])].some((place) => places.has(place));
}

/** Rules in a deeper folder may be part of what the outer ones ignore, as those in `node_modules` are. */
function outermost(rules: Edit[]): Edit[] {
  const depth = ({ path }: Edit) => path.split('/').length;
  const least = rules.reduce((least, rule) => Math.min(least, depth(rule)), Infinity);
  return rules.filter((rule) => depth(rule) === least);
}

/** A snapshot carries what `setup` left only for as long as the files hold it. */
async function lostAmong(store: GitObjectStore, edits: Edit[]): Promise<Set<string>> {
  const blobs = edits.flatMap(({ path, after }) => (after && !isSubmodule(after) ? [{ path, id: idOf(after) }] : []));
  const missing = await store.missing(blobs.map(({ id }) => id));
  return new Set(blobs.filter(({ id }) => missing.has(id)).map(({ path }) => path));
}
