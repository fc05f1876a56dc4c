import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, relative, resolve } from 'node:path';
import { outputOfSync } from '../process/run.ts';
import { counted } from './format.ts';

/** Returns git's output, or undefined if git fails. Optional locks are off, so the user's index is never written. */
function git(cwd: string, ...args: string[]): string | undefined {
  return outputOfSync('git', ['--no-optional-locks', ...args], { cwd, env: process.env });
}

export const findCheckoutRoot = (folder: string): string | undefined =>
  git(folder, 'rev-parse', '--show-toplevel')?.replace(/\n$/, '') || undefined;

export const isWithin = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

/**
 * Makes a `repo` absolute, because the daemon has its own working directory. A path that contains `cwd`, such as `.`,
 * means the root of that checkout.
 */
export function absoluteRepo(repo: string, cwd: string): string {
  const isUrl = /^[^/]*:/.test(repo);
  if (isUrl || isAbsolute(repo)) return repo;
  const path = resolve(cwd, repo.replace(/^~(?=$|\/)/, homedir));
  const top = isWithin(path, cwd) ? findCheckoutRoot(cwd) : undefined;
  return top && isWithin(top, path) ? top : path;
}

/** Warns of uncommitted changes, which jobs cannot see because they start from a commit. */
export function uncommittedWarning(repo: string, batchFile: string | undefined): string | undefined {
  const status = isAbsolute(repo) ? git(repo, 'status', '--porcelain', '--no-renames', '-z') : undefined;
  const paths = (status ?? '')
    .split('\0')
    .map((entry) => entry.slice(3))
    .filter((path) => path && resolve(repo, path) !== batchFile);
  if (paths.length === 0) return undefined;
  const names = paths.slice(0, 3).join(', ') + (paths.length > 3 ? ` and ${counted(paths.length - 3, 'other')}` : '');
  return `${repo} has uncommitted changes (${names}). Jobs start from a commit, and will not see them.`;
}

export interface Checkout {
  /** The start of a git command that acts on the checkout from the current folder. */
  git: string[];
  /** A result branch and its published parts, by whether HEAD contains them. */
  merged: string[];
  unmerged: string[];
}

/** Returns undefined if `repo` is not a checkout on this machine. */
export function readCheckout(repo: string, branch: string, cwd: string): Checkout | undefined {
  if (!isAbsolute(repo) || !existsSync(repo) || !findCheckoutRoot(repo)) return undefined;
  const list = (filter: string): string[] =>
    git(repo, 'for-each-ref', filter, '--format=%(refname:lstrip=2)', `refs/heads/${branch}*`)?.split('\n') ?? [];
  return {
    git: findCheckoutRoot(cwd) === repo ? ['git'] : ['git', '-C', repo],
    merged: list('--merged=HEAD'),
    unmerged: list('--no-merged=HEAD'),
  };
}
