import type { z } from 'zod';
import type { PullState } from '../../jobs/publication.ts';

export interface Pull {
  number: number;
  url: string;
  state: PullState;
  description: string;
}

export interface NewPull {
  branch: string;
  base: string;
  title: string;
  description: string;
  isDraft: boolean;
}

/** One project's pull requests, which GitLab calls merge requests. */
export interface Pulls {
  /** Lists those from `branch` in any state, newest first. It may leave out those that were opened before `since`. */
  from(branch: string, since: Date): Promise<Pull[]>;
  create(pull: NewPull): Promise<Pull>;
  read(number: number): Promise<Pull>;
  describe(number: number, description: string): Promise<Pull>;
  close(number: number): Promise<Pull>;
}

/** Calls a path below the forge's `api_url`, and parses the reply with `schema`. Throws `ForgeError`. */
export type Call = <Reply>(schema: z.ZodType<Reply>, method: string, path: string, body?: object) => Promise<Reply>;

export interface CodeOwnersFormat {
  /** Where the forge looks for the file, in order. */
  paths: string[];
  /** Returns a function that gives the owners of a path. */
  parse(this: void, lines: string[]): (path: string) => string[];
}

/** Everything that differs between kinds of forge. */
export interface ForgeKind {
  headers(token: string): Record<string, string>;
  pulls(call: Call, project: string): Pulls;
  codeOwners: CodeOwnersFormat;
  /** The most files that a pull request's page shows. */
  maxFiles: number;
  /** The most commits that the forge can rebase when it merges. */
  maxCommits: number;
  /** The defaults of `write_interval_seconds` and `push_interval_seconds`. */
  intervalSeconds: { write: number; push: number };
}
