import { hash } from 'node:crypto';
import { deflateSync, inflateSync } from 'node:zlib';
import type { Files } from './files/checkout.ts';
import type { GitState } from './files/git-state.ts';
import type { Edit } from './git/trees.ts';

/** The current format versions. Snapshot format 1 holds files that were checked out without conversion. */
const VERSIONS = { snapshot: 2, proposal: 1 };

/** The state of a workspace that a snapshot records. */
export interface SavedState extends Files {
  /** The commit that the work started from. */
  start: string;
  /** Null in a scratch folder where the agent has made no repository. */
  git: GitState | null;
  /** The changes that `setup` made. They do not land. */
  setupChanges: Edit[];
  /** Files that a merge left in conflict or moved the work to, and conflict notes. They are always in scope. */
  conflicts: string[];
  /** A sample of the submodule paths whose changes were undone. Absent if there were none. */
  submoduleEdits?: string[];
}

/** `SavedState` as it is stored in a snapshot's header. */
type SnapshotHeader = Omit<SavedState, 'setupChanges'> & { residue: Edit[] };

interface Headers {
  snapshot: SnapshotHeader;
  /** `merged` is a merge commit's second parent. */
  proposal: { parent: string; merged?: string };
}

/**
 * The layout is a line with the kind, version and header length, then the header as deflated JSON, then a thin pack.
 */
export function encode<Kind extends keyof Headers>(kind: Kind, header: Headers[Kind], pack: Buffer): Buffer {
  const json = deflateSync(JSON.stringify(header));
  return Buffer.concat([Buffer.from(`sluice-${kind} ${VERSIONS[kind]} ${json.length}\n`), json, pack]);
}

export function decode<Kind extends keyof Headers>(
  kind: Kind,
  data: Buffer,
): { version: number; header: Headers[Kind]; pack: Buffer } {
  const [line, foundKind, version, length] = /^sluice-(\w+) (\d+) (\d+)\n/.exec(data.toString('latin1', 0, 64)) ?? [];
  if (line === undefined || foundKind !== kind) {
    throw new Error(`The saved ${kind} is damaged. Start the job again from scratch.`);
  }
  if (Number(version) > VERSIONS[kind]) {
    throw new Error(
      `The ${kind} has format ${version}, and this Sluice reads up to format ${VERSIONS[kind]}. Upgrade this worker.`,
    );
  }
  const end = line.length + Number(length);
  const header = JSON.parse(inflateSync(data.subarray(line.length, end)).toString()) as Headers[Kind];
  return { version: Number(version), header, pack: data.subarray(end) };
}

/** The header names every object in the pack by its hash, so it alone identifies a snapshot. */
export function snapshotId(saved: SavedState): string {
  return hash('sha256', JSON.stringify(toHeader(saved)));
}

/** The order of the keys must not change, because a snapshot's id is the hash of this JSON. */
export function toHeader(saved: SavedState): SnapshotHeader {
  const { start, tree, emptyFolders, git, setupChanges, conflicts, submoduleEdits } = saved;
  return { start, tree, emptyFolders, git, residue: setupChanges, conflicts, submoduleEdits };
}

export const fromHeader = ({ residue, ...rest }: SnapshotHeader): SavedState => ({ ...rest, setupChanges: residue });
