import { basename, dirname, join } from 'node:path';
import { idOf, type TreeEntry } from '../git/trees.ts';

/** The labels on conflict markers. They distinguish Sluice's markers from any that belong in the file. */
export const BRANCH_SIDE = 'result-branch';
export const JOB_SIDE = 'this-job';

/** When a file conflicts with a folder, git renames it by appending `~` and the label of its side. */
export const MOVED_ASIDE = new RegExp(`~(${BRANCH_SIDE}|${JOB_SIDE})$`);

const MARKER = new RegExp(`^(<{7,} ${BRANCH_SIDE}|>{7,} ${JOB_SIDE})`, 'm');
const NOTE_SUFFIX = '.sluice-conflict';
/** Leaves space for the suffix within the 255-byte limit on file names. */
const MAX_STEM_BYTES = 230;

/** A path that could not be merged, and what each side has there. */
export interface Conflict {
  path: string;
  branch?: TreeEntry;
  job?: TreeEntry;
  /** The other side's version, which is copied next to the conflict note if the agent's git cannot show it. */
  copy?: TreeEntry;
}

export type OtherSide = 'The branch' | 'The subagent';

export function hasMarkers(content: Buffer | undefined): boolean {
  // Searching the bytes first saves decoding a large file that has no markers.
  if (!content?.includes(`< ${BRANCH_SIDE}`) && !content?.includes(`> ${JOB_SIDE}`)) return false;
  return MARKER.test(content.toString('latin1'));
}

export function isNote(path: string): boolean {
  return path.endsWith(NOTE_SUFFIX);
}

/** The path for a copy of the other side's version. It has the suffix of a conflict note, so it never lands. */
export function copyPathFor(path: string): string {
  return beside(path, `.other${NOTE_SUFFIX}`);
}

/**
 * Builds a conflict note: a file with the markers for a conflict that cannot hold them, such as a deletion, a binary
 * file, a symlink or a rename.
 */
export function noteFor({ path, branch, job, copy }: Conflict, other: OtherSide): { path: string; content: string } {
  const absent = 'has deleted this file, moved it, or has something else in its place.';
  const whereIs = (entry: TreeEntry) =>
    copy ? `in ${copyPathFor(path)}` : `printed by: git cat-file -p ${idOf(entry)}`;
  const lines = [
    `${path} could not be merged.`,
    `<<<<<<< ${BRANCH_SIDE}`,
    branch ? `${other}'s version is ${whereIs(branch)}` : `${other} ${absent}`,
    '=======',
    job ? "This job's version is the file as it is now." : `This job ${absent}`,
    `>>>>>>> ${JOB_SIDE}`,
    'Keep, change, move or delete the file so that it keeps the intent of both sides. Then delete this note.',
  ];
  return { path: beside(path, NOTE_SUFFIX), content: `${lines.join('\n')}\n` };
}

function beside(path: string, suffix: string): string {
  return join(dirname(path), basename(path).slice(0, MAX_STEM_BYTES) + suffix);
}
