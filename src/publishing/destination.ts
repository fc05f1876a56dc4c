import { resolve } from 'node:path';
import { ValidationError } from '../jobs/validation.ts';
import { GitError, InvalidTarget } from '../workspace/errors.ts';
import type { OperatorEnv } from '../workspace/git/environment.ts';
import { Remote } from '../workspace/git/remote.ts';
import { normaliseRepo } from '../workspace/repo-address.ts';
import type { MirroredWorkArea } from '../workspace/work-areas.ts';

/** Finds the repository that a request's `remote` names. Without one, it is `repo`. Throws `ValidationError`. */
export async function findDestination(repo: string, name: string | undefined, env: OperatorEnv): Promise<Remote> {
  const source = new Remote(repo, env);
  if (name === undefined || (name === 'origin' && !source.isLocal)) return source;
  const invalid = (detail: string) => new ValidationError([{ path: ['remote'], detail }]);

  const config = await source.config();
  const address = config.get(`remote.${name}.pushurl`) ?? config.get(`remote.${name}.url`);
  if (address) return new Remote(address.includes(':') ? address : resolve(repo, address), env);
  if (!/[:/]/.test(name)) {
    const known = config.subsections('remote').join(', ') || 'none';
    throw invalid(`${repo} has no remote "${name}". Its remotes: ${known}. A git URL or an absolute path works too`);
  }
  const normalised = await normaliseRepo(name, env).catch((error: unknown) => {
    throw error instanceof InvalidTarget ? invalid(error.message) : error;
  });
  return new Remote(normalised, env);
}

/** The path in a git URL, such as `acme/shop`. Undefined for a local repository. */
export const projectOf = ({ repo, isLocal }: Remote): string | undefined =>
  isLocal ? undefined : /^(?:\w+:\/\/[^/]+|[^/]+:)\/?(.+?)(?:\.git)?\/*$/.exec(repo)?.[1];

/** Makes one of the destination's commits readable in the work area. */
export async function fetchFrom(
  destination: Remote,
  { objects, mirror }: MirroredWorkArea,
  commit: string,
  signal: AbortSignal,
): Promise<void> {
  if (destination.repo === mirror.remote.repo) return mirror.fetch(commit, signal);
  if (await mirror.has(commit)) return;
  const { code, errorText } = await destination.fetch(objects.dir, [commit], signal);
  if (code !== 0) throw new GitError(`Could not fetch from ${destination.repo}: ${errorText}`);
}

/** A remote in the user's git config may have a token in its URL. */
export const withoutCredentials = (text: string): string => text.replace(/(https?:\/\/)[^\s/]+@/g, '$1');
