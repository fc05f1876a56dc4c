import { hash } from 'node:crypto';
import type { ObjectReader } from './object-reader.ts';

/** A tree entry as git prints it: a mode, a space and an object id. */
export type TreeEntry = string;

export interface Edit {
  /** A byte string (latin1, one character for each byte), like every path inside a repository. */
  path: string;
  /** Null where there is no file. */
  after: TreeEntry | null;
}

export interface Change extends Edit {
  before: TreeEntry | null;
}

/** The empty tree's id in SHA-1, the format that scratch folders use. */
export const EMPTY_TREE = hash('sha1', 'tree 0\0');

export const idOf = (entry: TreeEntry): string => entry.split(' ')[1] ?? '';
export const isRegular = (entry: TreeEntry | null): entry is TreeEntry => entry?.startsWith('100') ?? false;
export const isSubmodule = (entry: TreeEntry): boolean => entry.startsWith('160000');
export const editOf = ({ path, after }: Edit): Edit => ({ path, after });

/** The content of each edit that leaves a regular file, by path. */
export async function readContents(reader: ObjectReader, edits: readonly Edit[]): Promise<Map<string, Buffer>> {
  const files = edits.flatMap(({ path, after }) => (isRegular(after) ? [{ path, id: idOf(after) }] : []));
  return new Map(
    await Promise.all(files.map(async ({ path, id }) => [path, (await reader.read(id)).content] as const)),
  );
}

/** Reads the output of `diff-tree --stdin -z`, as one list of changes for each commit that it names. */
export function parseChanges(output: Buffer): Change[][] {
  const lists: Change[][] = [];
  const entry = (mode?: string, id?: string) => (mode === '000000' ? null : `${mode} ${id}`);
  const records = output.toString('latin1').matchAll(/\w+\0|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/gy);
  for (const [, oldMode, newMode, oldId, newId, path] of records) {
    if (path === undefined) lists.push([]);
    else lists.at(-1)?.push({ path, before: entry(oldMode, oldId), after: entry(newMode, newId) });
  }
  return lists;
}
