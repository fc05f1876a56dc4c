import { basename, dirname, join } from 'node:path';
import { type Entry, idOf } from '../git/trees.ts';

/** The names on conflict markers. They tell Sluice's markers from any that a file is meant to hold. */
export const BRANCH_SIDE = 'result-branch';
export const JOB_SIDE = 'this-job';

const MARKER = new RegExp(`^(<{7,} ${BRANCH_SIDE}|>{7,} ${JOB_SIDE})`, 'm');
const NOTE_SUFFIX = '.sluice-conflict';
/** Leaves room for the suffix within the 255 bytes that a file name may have. */
const MAX_STEM_BYTES = 230;

/** A path that could not be merged, and what each side has there. */
export interface Conflict {
  path: string;
  branch?: Entry;
  job?: Entry;
  /** The other side's version, to put beside the note if the agent's git could not print it. */
  copy?: Entry;
}

export type OtherSide = 'The branch' | 'The subagent';

export function hasMarkers(content: Buffer | undefined): boolean {
  return content !== undefined && MARKER.test(content.toString('latin1'));
}

export function isNote(path: string): boolean {
  return path.endsWith(NOTE_SUFFIX);
}

/** Where the other side's version is put when no commit holds it. It counts as a note, so it never lands. */
export function copyPathFor(path: string): string {
  return beside(path, `.other${NOTE_SUFFIX}`);
}

/** A file that carries the markers for a conflict whose own file cannot: a deletion, a binary, a link, a rename. */
export function noteFor({ path, branch, job, copy }: Conflict, other: OtherSide): { path: string; content: string } {
  const absent = 'has deleted this file, moved it, or has something else in its place.';
  const whereIs = (entry: Entry) => (copy ? `in ${copyPathFor(path)}` : `printed by: git cat-file -p ${idOf(entry)}`);
  const lines = [
    `${path} could not be merged.`,
    `<<<<<<< ${BRANCH_SIDE}`,
    branch ? `${other}'s version is ${whereIs(branch)}` : `${other} ${absent}`,
    '=======',
    job ? "This job's version is the file as it is now." : `This job ${absent}`,
    `>>>>>>> ${JOB_SIDE}`,
    'Keep, change, move or delete the file so that it serves both sides. Then delete this note.',
  ];
  return { path: beside(path, NOTE_SUFFIX), content: `${lines.join('\n')}\n` };
}

function beside(path: string, suffix: string): string {
  return join(dirname(path), basename(path).slice(0, MAX_STEM_BYTES) + suffix);
}
