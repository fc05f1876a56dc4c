import { isAbsolute, join } from 'node:path';
import { GitError, InvalidTarget } from '../errors.ts';
import { decodePath, statOf } from '../files/disk.ts';
import type { Mirror } from '../git/mirror.ts';
import type { GitObjectStore } from '../git/object-store.ts';
import type { MirroredWorkArea, WorkAreas } from '../work-areas.ts';
import { readGitmodules } from './gitmodules.ts';

/** The repository that contains a submodule. Only the `.gitmodules` of the commit `base` is trusted. */
export interface Superproject {
  objects: GitObjectStore;
  mirror: Mirror;
  base: string;
}

/**
 * For each of `paths`, the repositories that may have the submodule's commit, nearest first. A submodule with
 * `update = none` is left out, as git leaves it out. `.gitmodules` is read at the base, because an agent that edits it
 * must not choose a host that Sluice contacts with the user's credentials.
 */
export async function submoduleSources(superproject: Superproject, paths: string[]): Promise<Map<string, string[]>> {
  const { objects, mirror, base } = superproject;
  const { remote } = mirror;
  await mirror.fetch(base);
  const [config, declarations] = await Promise.all([remote.config(), readGitmodules(objects.git, base)]);
  const allowsLocal = remote.isLocal || config.get('protocol.file.allow') === 'always';
  const sources = new Map<string, string[]>();

  for (const path of paths) {
    const declared = declarations.find((declaration) => declaration.path === decodePath(path));
    const setting = (key: 'url' | 'update') =>
      declared && (config.get(`submodule.${declared.name}.${key}`) ?? declared[key]);
    if (setting('update') === 'none') continue;

    const repos: string[] = [];
    const checkout = join(remote.repo, decodePath(path));
    if (remote.isLocal && (await statOf(join(checkout, '.git')))) repos.push(checkout);
    // A submodule that only another branch has, or that was deinitialised, keeps its git dir.
    const gitDir = declared && config.gitDir && join(config.gitDir, 'modules', declared.name);
    if (gitDir && repos.length === 0 && (await statOf(gitDir))) repos.push(gitDir);

    const declaredUrl = setting('url');
    const url =
      declaredUrl && resolveUrl(declaredUrl, (remote.isLocal && config.get('remote.origin.url')) || remote.repo);
    if (url && (allowsLocal || !(isAbsolute(url) || /^file:/i.test(url)))) repos.push(url);
    sources.set(path, repos);
  }
  return sources;
}

/** A URL that starts with `./` or `../` is relative to the superproject's own. */
export function resolveUrl(url: string, superproject: string): string {
  const [, step, rest = ''] = /^(\.\.?)\/(.*)$/s.exec(url) ?? [];
  if (!step) return url;
  const folder = superproject.replace(/\/+$/, '');
  const base = step === '..' ? folder.replace(/\/[^/]*$|(?<=:)[^/:]*$/, '') : folder;
  return /^\.\.?\//.test(rest) ? resolveUrl(rest, base) : `${base}${base.endsWith(':') ? '' : '/'}${rest}`;
}

/**
 * Fetches `commit` from the first of `repos` that has it. Returns a work area on that mirror, or the last error
 * message.
 */
export async function fetchSubmodule(
  workAreas: WorkAreas,
  repos: string[],
  commit: string,
  signal?: AbortSignal,
): Promise<MirroredWorkArea | string> {
  let reason = '.gitmodules has no URL for it that Sluice may use.';
  for (const repo of repos) {
    let area: MirroredWorkArea | undefined;
    try {
      area = await workAreas.mirrored(await workAreas.normalise(repo), commit, false);
      // List refs first: that times out within seconds on an unresponsive host, while a fetch takes half an hour.
      if (!(await area.mirror.has(commit))) await area.mirror.remote.tip('HEAD', signal);
      await area.mirror.fetch(commit, signal);
      return area;
    } catch (error) {
      await area?.leasedDir.discard();
      if (!(error instanceof GitError || error instanceof InvalidTarget)) throw error;
      reason = error.message;
    }
  }
  return reason;
}
