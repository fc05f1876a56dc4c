import { isId } from '../jobs/ids.ts';
import type { Part, Publication, PublicationPlan, PullState } from '../jobs/publication.ts';

export interface StoredPull {
  forge: string;
  project: string;
  number: number;
  url: string;
  state: PullState;
  /** Identifies the description that Sluice last wrote, so that it is not written again. */
  description_digest?: string;
}

export interface StoredPart extends Pick<Part, 'branch' | 'title' | 'files' | 'verified'> {
  /** The folder or the owners that the part is for. It is empty if the batch is split only by size. */
  label: string;
  /** Tells the parts with the same label apart. It starts at 1. */
  number: number;
  /** Lists the ids of its jobs, and of its commits that no job made. */
  members: string[];
  /** Has digests of the repository that its branch was pushed to, and of each file that it changes there. */
  pushed?: { repo: string; changes: string[] };
  pull?: StoredPull;
  error?: string;
  /** Is set if the part has left the plan. Its record is kept, so that its pull request is closed and never reused. */
  is_superseded?: boolean;
}

/** A version of a part that Sluice has pushed, or was about to push. */
export interface StoredPush {
  head: string;
  /** Is equal for two versions that were built from the same input. */
  digest: string;
}

/** Holds what a publication has done so far, from which it can be repeated. */
export interface PublicationProgress {
  /** Identifies the options that divided the parts. */
  split: string;
  base?: string;
  parts: StoredPart[];
  /** Lists the versions of each branch, newest first. Any other commit on the branch is a person's. */
  pushes: [branch: string, versions: StoredPush[]][];
  warnings: string[];
}

type PublicationFields = Partial<Record<string, string>>;

export const progressIn = ({ publication_progress: json }: PublicationFields): PublicationProgress =>
  json ? (JSON.parse(json) as PublicationProgress) : { split: '', parts: [], pushes: [], warnings: [] };

const toPart = ({ branch, title, members, files, verified, pull, error }: StoredPart): Part => ({
  branch,
  title,
  job_ids: members.filter((member) => isId('job', member)),
  files,
  verified,
  url: pull?.url ?? null,
  state: pull?.state ?? null,
  error: error ?? null,
});

export const toPlan = ({ base, parts, warnings }: PublicationProgress): PublicationPlan => ({
  base: base ?? null,
  parts: parts.filter((part) => !part.is_superseded).map(toPart),
  warnings,
});

/** Reads the publication in a batch's record. Returns undefined if it has never been published. */
export function publicationIn(record: PublicationFields): Publication | undefined {
  if (!record.publication_state) return undefined;
  return {
    state: record.publication_state as Publication['state'],
    ...toPlan(progressIn(record)),
    requested_at: record.publication_requested_at
      ? new Date(Number(record.publication_requested_at)).toISOString()
      : null,
    waiting_detail: record.publication_waiting ?? null,
    error: record.publication_error ?? null,
  };
}
