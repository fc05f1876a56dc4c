import { lstat, readdir, readlink, realpath, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { PASSWD } from './account.ts';
import type { Cache } from './caches.ts';
import { pathsInEnvironment } from './environment.ts';
import { type Host, isBelow } from './host.ts';
import type { PrivateFolder } from './private-folder.ts';
import { isWithin, linksTo, moduleFolders } from './program.ts';
import { sensitivePaths } from './sensitive-paths.ts';

/** Not `/workspace`: many containers keep their own files there, and some of those may have to be visible. */
export const SANDBOX_PATHS = { root: '/sluice/workspace', home: '/sluice/home', temp: '/tmp' };

/** The top-level folders that the sandbox replaces with its own. */
const REPLACED = ['/proc', '/dev', '/tmp', '/sluice'];
const FRESH_KERNEL_FOLDERS = ['--proc', '/proc', '--dev', '/dev'];

/** Paths that one command needs, even if they are in a hidden folder. */
export interface RequiredPaths {
  /** Programs and scripts. They are mounted read-only, together with their installation folders. */
  files: string[];
  writable: string[];
}

/** The inputs that decide a command's mounts. All paths are host paths. */
export interface MountOptions {
  host: Host;
  workspace: { root: string; objectDirs: string[] };
  folder: PrivateFolder;
  caches: Cache[];
  hidden: string[];
  required: RequiredPaths;
}

type Bind = { kind: 'read' | 'write'; at: string; from: string };
type Mount = Bind | { kind: 'empty'; at: string } | { kind: 'link'; at: string; to: string };
type ResolvedPath = { path: string; real: string; isFolder: boolean };

/**
 * Returns bubblewrap's mount arguments: the host read-only, masks over the hidden paths, and mounts for the required
 * paths inside those. They are computed for each command, because a hidden file may be created at any time.
 */
export async function mountArguments(options: MountOptions): Promise<string[]> {
  const hidden = await resolveExisting([...options.hidden, ...sensitivePaths(options.host.homes)]);
  const hiddenPaths = [...REPLACED, ...hidden.map(({ real }) => real)];
  const system = await systemMounts();
  const installed = await installedPaths(options, hiddenPaths);
  const granted = await grantedMounts(options, installed, hiddenPaths);
  const links = await linkMounts(options, installed, granted, hiddenPaths);
  const masks = [...system, ...granted].flatMap((mount) =>
    'from' in mount ? masksOver(mount, hidden, system.includes(mount), options.folder.blank) : [],
  );
  // The sort is stable and puts parents first, so the deepest mount wins and a grant beats a mask at the same place.
  const mounts = [...system, ...masks, ...tempMountParents([...granted, ...links]), ...granted, ...links].sort(
    (a, b) => depth(a.at) - depth(b.at),
  );
  const needed = mounts.filter(
    (mount) => !masks.includes(mount) || !masks.some(({ at }) => isRedundantMask(mount, at, granted)),
  );
  const empties = new Set(needed.filter(({ kind }) => kind === 'empty').map(({ at }) => at));
  for (const { at } of granted) empties.delete(at);
  return [
    ...FRESH_KERNEL_FOLDERS,
    ...needed.flatMap(toArguments),
    ...[...empties, '/'].flatMap((at) => ['--remount-ro', at]),
  ];
}

/** Mounts each top-level folder separately, because a read-only `/` would have no mount point for the workspace. */
async function systemMounts(): Promise<Mount[]> {
  const entries = (await readdir('/', { withFileTypes: true })).filter(({ name }) => !REPLACED.includes(`/${name}`));
  return Promise.all(
    entries.map(async (entry): Promise<Mount> => {
      const at = `/${entry.name}`;
      return entry.isSymbolicLink() ? { kind: 'link', at, to: await readlink(at) } : { kind: 'read', at, from: at };
    }),
  );
}

async function grantedMounts(options: MountOptions, installed: ResolvedPath[], hiddenPaths: string[]): Promise<Bind[]> {
  const { host, workspace, folder, caches, required, hidden } = options;
  const isInHiddenPath = (path: string) => hiddenPaths.some((hiddenPath) => isBelow(path, hiddenPath));
  // A symlink in a hidden folder cannot be followed, so its target is also mounted at the symlink's path.
  const mountPointsOf = ({ path, real }: Cache) => (path !== real && isInHiddenPath(path) ? [real, path] : [real]);
  const bind = (kind: Bind['kind'], found: Cache) => mountPointsOf(found).map((at) => ({ kind, at, from: found.real }));

  const toolchains = host.path.map((entry) => toolchainOf(resolve(entry), hiddenPaths));
  const support = await resolveExisting([...toolchains, ...pathsInEnvironment(host), await resolverFile()]);
  const writable = [...caches, ...(await resolveUnhidden(required.writable, hidden))].flatMap((it) =>
    bind('write', it),
  );
  const readable = [
    ...[...support, ...installed.map(({ real }) => ({ path: real, real }))]
      .flatMap((found) => bind('read', found))
      .filter(({ at }) => isInHiddenPath(at) && !hiddenPaths.includes(at) && !writable.some((it) => it.at === at)),
    ...(await resolveExisting(workspace.objectDirs)).flatMap((found) => bind('read', found)),
  ];
  return [
    { kind: 'write', at: SANDBOX_PATHS.temp, from: folder.temp },
    { kind: 'write', at: SANDBOX_PATHS.home, from: folder.home },
    { kind: 'write', at: SANDBOX_PATHS.root, from: workspace.root },
    ...(await resolveExisting([PASSWD])).map(({ real }): Bind => ({ kind: 'read', at: real, from: folder.passwd })),
    ...writable,
    ...readable.filter(
      ({ at }) => ![...writable, ...readable].some((outer) => isVisibleThrough(outer, at, hiddenPaths)),
    ),
  ];
}

/** Returns the required files, their installation folders, and the packages that they may load. */
async function installedPaths({ required, hidden }: MountOptions, hiddenPaths: string[]): Promise<ResolvedPath[]> {
  const files = await resolveUnhidden(required.files, hidden);
  const around = files.flatMap(({ path, real }) => [
    toolchainOf(dirname(real), hiddenPaths),
    ...moduleFolders(dirname(real)),
    // Python finds a virtual environment from the link that started it.
    ...(basename(dirname(path)) === 'bin' ? [toolchainOf(dirname(path), hiddenPaths)] : []),
  ]);
  return [...files, ...(await resolveUnhidden(around, hidden))];
}

/** Recreates hidden symlinks as symlinks, because a program finds its other files relative to its real path. */
async function linkMounts(
  { folder }: MountOptions,
  installed: ResolvedPath[],
  granted: Bind[],
  hiddenPaths: string[],
): Promise<Mount[]> {
  const links = (await Promise.all(installed.map(({ path }) => linksTo(path)))).flat();
  const grants = granted.filter(({ at }) => at !== SANDBOX_PATHS.temp);
  const mounts: Mount[] = [];
  for (const [at, to] of new Map(links.map(({ at, to }) => [at, to]))) {
    const isHidden =
      hiddenPaths.some((hiddenPath) => isBelow(at, hiddenPath)) &&
      !grants.some((it) => isVisibleThrough(it, at, hiddenPaths));
    const isTaken = grants.some((it) => it.at === at || isBelow(it.at, at));
    // A symlink directly in the private temp folder may be left over from the previous command.
    const isLeftOver =
      dirname(at) === SANDBOX_PATHS.temp && (await lstat(join(folder.temp, basename(at))).catch(() => false));
    if (isHidden && !isTaken && !isLeftOver) mounts.push({ kind: 'link', at, to });
  }
  return mounts;
}

/** True if `outer` already makes `at` visible. A second mount could fail on a symlink inside `outer`. */
function isVisibleThrough(outer: Bind, at: string, hiddenPaths: string[]): boolean {
  return (
    isBelow(at, outer.at) && !hiddenPaths.some((hiddenPath) => isBelow(hiddenPath, outer.at) && isBelow(at, hiddenPath))
  );
}

/**
 * Programs in `bin` need the `lib` next to it, so this returns the parent, unless that exposes a hidden path or user
 * sockets.
 */
function toolchainOf(entry: string, hiddenPaths: string[]): string {
  const parent = dirname(entry);
  const isPrivate = hiddenPaths.includes(parent) || dirname(parent) === '/run/user';
  return ['bin', 'sbin', '.bin', 'shims'].includes(basename(entry)) && !isPrivate ? parent : entry;
}

/** `/etc/resolv.conf` is often a symlink into `/run`, which is hidden. */
async function resolverFile(): Promise<string> {
  return resolve('/etc', await readlink('/etc/resolv.conf').catch(() => 'resolv.conf'));
}

function masksOver(bind: Bind, hidden: ResolvedPath[], maskWhole: boolean, blank: string): Mount[] {
  return hidden
    .filter(({ real }) => isBelow(real, bind.from) || (maskWhole && real === bind.from))
    .map(({ real, isFolder }) => {
      const at = join(bind.at, relative(bind.from, real));
      return isFolder ? { kind: 'empty', at } : { kind: 'read', at, from: blank };
    });
}

/** A mask inside another mask would only reveal a name, unless a bind mount between the two exposes the path again. */
function isRedundantMask(mask: Mount, outer: string, granted: Bind[]): boolean {
  const reopens = ({ at }: Bind) => (at === outer || isBelow(at, outer)) && isBelow(mask.at, at);
  return isBelow(mask.at, outer) && !granted.some(reopens);
}

/**
 * Makes the top parent of each mount point in `/tmp` a mount point too, so that it cannot be replaced. The private temp
 * folder persists between commands, so one could otherwise replace it with a symlink, which bubblewrap would follow.
 */
function tempMountParents(granted: Mount[]): Mount[] {
  const inTemp = granted.filter(({ at }) => isBelow(at, SANDBOX_PATHS.temp));
  const tops = new Set(inTemp.map(({ at }) => at.split('/', 3).join('/')));
  return [...tops].filter((top) => !inTemp.some(({ at }) => at === top)).map((at) => ({ kind: 'empty', at }));
}

function toArguments(mount: Mount): string[] {
  switch (mount.kind) {
    case 'read':
      return ['--ro-bind-try', mount.from, mount.at];
    case 'write':
      return ['--bind', mount.from, mount.at];
    case 'empty':
      return ['--tmpfs', mount.at];
    case 'link':
      return ['--symlink', mount.to, mount.at];
  }
}

/** Resolves `paths`, dropping duplicates and those that do not exist. */
async function resolveExisting(paths: string[]): Promise<ResolvedPath[]> {
  const find = async (path: string): Promise<ResolvedPath[]> => {
    const real = await realpath(path);
    return [{ path, real, isFolder: (await stat(real)).isDirectory() }];
  };
  const unique = new Set(paths.filter((path) => isAbsolute(path)).map((path) => resolve(path)));
  return (await Promise.all([...unique].map((path) => find(path).catch(() => [])))).flat();
}

async function resolveUnhidden(paths: string[], hidden: string[]): Promise<ResolvedPath[]> {
  const found = await resolveExisting(paths);
  const isHidden = await Promise.all(found.map(({ real }) => isWithin(real, hidden)));
  return found.filter((_, i) => !isHidden[i]);
}

function depth(path: string): number {
  return path.split('/').length;
}
