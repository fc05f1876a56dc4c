import { createHash } from 'node:crypto';
import { GitError } from '../errors.ts';
import type { Git } from './git.ts';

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
export const EMPTY_TREE = createHash('sha1').update('tree 0\0').digest('hex');

export const idOf = (entry: TreeEntry): string => entry.split(' ')[1] ?? '';
export const isRegular = (entry: TreeEntry | null): entry is TreeEntry => entry?.startsWith('100') ?? false;
export const isSubmodule = (entry: TreeEntry): boolean => entry.startsWith('160000');
export const editOf = ({ path, after }: Edit): Edit => ({ path, after });

export async function listTree(git: Git, tree: string): Promise<Map<string, TreeEntry>> {
  const entries = new Map<string, TreeEntry>();
  const output = await git.bytes(['ls-tree', '-r', '-z', tree]);
  for (const [, mode, id, path = ''] of output.toString('latin1').matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)) {
    entries.set(path, `${mode} ${id}`);
  }
  return entries;
}

/** The content of each edit that leaves a regular file, by path. */
export async function readContents(git: Git, edits: Edit[]): Promise<Map<string, Buffer>> {
  const files = edits.flatMap(({ path, after }) => (isRegular(after) ? [{ path, id: idOf(after) }] : []));
  const contents = new Map<string, Buffer>();
  if (files.length === 0) return contents;
  const input = files.map(({ id }) => `${id}\n`).join('');
  const output = await git.bytes(['cat-file', '--batch=%(objectsize)'], { input });
  let offset = 0;
  for (const { path, id } of files) {
    const start = output.indexOf('\n', offset) + 1;
    const end = start + Number(output.toString('latin1', offset, start));
    if (Number.isNaN(end)) throw new GitError(`The repository lacks the object ${id}.`);
    contents.set(path, output.subarray(start, end));
    offset = end + 1;
  }
  return contents;
}

/** Reads the output of `diff-tree -z`, as one list of changes for each commit that it names, or for two trees. */
export function parseChanges(output: Buffer): Change[][] {
  const lists: Change[][] = [];
  const entry = (mode?: string, id?: string) => (mode === '000000' ? null : `${mode} ${id}`);
  const records = output.toString('latin1').matchAll(/\w+\0|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/gy);
  for (const [, oldMode, newMode, oldId, newId, path] of records) {
    if (path === undefined || lists.length === 0) lists.push([]);
    if (path !== undefined) lists.at(-1)?.push({ path, before: entry(oldMode, oldId), after: entry(newMode, newId) });
  }
  return lists;
}
