import { withoutCredentials } from '../publishing/destination.ts';
import { GitError } from '../workspace/errors.ts';
import { Problem } from './problem.ts';

/** Turns a failure of git into a 502, and returns any other error as it is. */
export const asGitProblem = (error: unknown): unknown =>
  error instanceof GitError
    ? new Problem(502, `The repository could not be read. ${withoutCredentials(error.message)}`)
    : error;
