import type { StoredPart } from '../store/publication-records.ts';
import type { Change } from '../workspace/git/trees.ts';
import { PublishError } from './errors.ts';
import type { Group } from './groups.ts';
import type { PartSource } from './part-commits.ts';

/** GitHub creates at most this many pull requests in an hour. */
const MAX_PARTS = 500;
const MAX_SLUG_LENGTH = 40;

/** The groups that share one branch. */
export type PartContent = Group & Pick<StoredPart, 'branch' | 'label' | 'number'>;

export interface PlannedPart {
  /** What is saved of the part. Publishing it updates this in place. */
  record: StoredPart;
  source: PartSource;
}

export interface Split {
  /** Only groups with the same label share a part. */
  labelOf(group: Group): string;
  maxFiles: number;
  /** A part's branch is named after this one. */
  resultBranch: string;
  /** The branches that a new part must not use. */
  reserved: Iterable<string>;
}

/**
 * Puts each group in one part. A group stays in the `earlier` part that had any of its members, so that reviewers do
 * not see work move between pull requests. A group is never divided, even if it exceeds `maxFiles`.
 */
export function assignParts(groups: Group[], earlier: StoredPart[], split: Split): PartContent[] {
  const closed = new Set(earlier.filter(({ pull }) => pull?.state === 'closed').map(({ branch }) => branch));
  const parts = earlier.map((part): PartContent => ({ ...part, members: [], changes: [] }));
  const indexByMember = new Map(earlier.flatMap(({ members }, index) => members.map((member) => [member, index])));
  // Branches are files, and some file systems ignore case.
  const taken = new Set([...split.reserved, ...earlier.map(({ branch }) => branch)].map((name) => name.toLowerCase()));

  function earlierPartOf({ members }: Group): PartContent | undefined {
    const homes = members.flatMap((member) => parts[indexByMember.get(member) ?? -1] ?? []);
    return homes.find(({ branch }) => !closed.has(branch)) ?? homes[0];
  }

  function partWithRoom(label: string, changes: Change[]): PartContent | undefined {
    const hasRoom = (part: PartContent) => part.changes.length + changes.length <= split.maxFiles;
    return parts.find((part) => part.label === label && !closed.has(part.branch) && hasRoom(part));
  }

  function addPart(label: string): PartContent {
    if (parts.length >= MAX_PARTS)
      throw new PublishError(`The batch would have over ${MAX_PARTS} parts. Raise max_files, or change split_by.`);
    const part = { ...freeName(split.resultBranch, label, taken), label, members: [], changes: [] };
    taken.add(part.branch.toLowerCase());
    parts.push(part);
    return part;
  }

  const newGroups: Group[] = [];
  for (const group of groups) {
    const part = earlierPartOf(group);
    if (part) addTo(part, group);
    else newGroups.push(group);
  }
  for (const group of newGroups) {
    const label = split.labelOf(group);
    addTo(partWithRoom(label, group.changes) ?? addPart(label), group);
  }
  return parts.filter(({ changes }) => changes.length > 0);
}

function addTo(part: PartContent, { members, changes }: Group): void {
  for (const member of members) part.members.push(member);
  for (const change of changes) part.changes.push(change);
}

/** Gives `RESULT-api`, `RESULT-api-2` and so on, or `RESULT-part-1` and so on without a label. */
function freeName(resultBranch: string, label: string, taken: Set<string>): { branch: string; number: number } {
  const words = label.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const slug = Array.from(words.join('-')).slice(0, MAX_SLUG_LENGTH).join('');
  for (let number = 1; ; number++) {
    const branch = `${resultBranch}-${slug && number === 1 ? slug : `${slug || 'part'}-${number}`}`;
    if (!taken.has(branch.toLowerCase())) return { branch, number };
  }
}
