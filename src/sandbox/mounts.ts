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

/** The top-level folders of which the sandbox has its own. */
const REPLACED = ['/proc', '/dev', '/tmp', '/sluice'];
const FRESH_KERNEL_FOLDERS = ['--proc', '/proc', '--dev', '/dev'];

/** What one command must reach, even in a place that is otherwise out of sight. */
export interface RequiredPaths {
  /** Programs and scripts, which are readable with what is installed around them. */
  files: string[];
  writable: string[];
}

/** What one shell's commands may see, by the host's paths. */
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
 * Bubblewrap's arguments for the file system: the host read-only, less what is hidden, plus what is needed from inside
 * the hidden parts. They are worked out for each command, since a hidden file may appear at any time.
 */
export async function mountArguments(options: MountOptions): Promise<string[]> {
  const hidden = await resolveExisting([...options.hidden, ...sensitivePaths(options.host.homes)]);
  const covered = [...REPLACED, ...hidden.map(({ real }) => real)];
  const system = await systemMounts();
  const installed = await installedPaths(options, covered);
  const granted = await grantedMounts(options, installed, covered);
  const links = await linkMounts(options, installed, granted, covered);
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

/** One by one, because a read-only `/` would leave nowhere to mount the workspace. */
async function systemMounts(): Promise<Mount[]> {
  const entries = (await readdir('/', { withFileTypes: true })).filter(({ name }) => !REPLACED.includes(`/${name}`));
  return Promise.all(
    entries.map(async (entry): Promise<Mount> => {
      const at = `/${entry.name}`;
      return entry.isSymbolicLink() ? { kind: 'link', at, to: await readlink(at) } : { kind: 'read', at, from: at };
    }),
  );
}

async function grantedMounts(options: MountOptions, installed: ResolvedPath[], covered: string[]): Promise<Bind[]> {
  const { host, workspace, folder, caches, required, hidden } = options;
  const isCovered = (path: string) => covered.some((hiddenPath) => isBelow(path, hiddenPath));
  // A link that is itself out of sight cannot be followed, so its target is mounted in its place too.
  const mountPointsOf = ({ path, real }: Cache) => (path !== real && isCovered(path) ? [real, path] : [real]);
  const bind = (kind: Bind['kind'], found: Cache) => mountPointsOf(found).map((at) => ({ kind, at, from: found.real }));

  const toolchains = host.path.map((entry) => toolchainOf(resolve(entry), covered));
  const support = await resolveExisting([...toolchains, ...pathsInEnvironment(host), await resolverFile()]);
  const writable = [...caches, ...(await resolveUnhidden(required.writable, hidden))].flatMap((it) =>
    bind('write', it),
  );
  const readable = [
    ...[...support, ...installed.map(({ real }) => ({ path: real, real }))]
      .flatMap((found) => bind('read', found))
      .filter(({ at }) => isCovered(at) && !covered.includes(at) && !writable.some((it) => it.at === at)),
    ...(await resolveExisting(workspace.objectDirs)).flatMap((found) => bind('read', found)),
  ];
  return [
    { kind: 'write', at: SANDBOX_PATHS.temp, from: folder.temp },
    { kind: 'write', at: SANDBOX_PATHS.home, from: folder.home },
    { kind: 'write', at: SANDBOX_PATHS.root, from: workspace.root },
    ...(await resolveExisting([PASSWD])).map(({ real }): Bind => ({ kind: 'read', at: real, from: folder.passwd })),
    ...writable,
    ...readable.filter(({ at }) => ![...writable, ...readable].some((outer) => isVisibleThrough(outer, at, covered))),
  ];
}

/** The needed files, the folder that each is installed in, and the packages that it may load. */
async function installedPaths({ required, hidden }: MountOptions, covered: string[]): Promise<ResolvedPath[]> {
  const files = await resolveUnhidden(required.files, hidden);
  const around = files.flatMap(({ path, real }) => [
    toolchainOf(dirname(real), covered),
    ...moduleFolders(dirname(real)),
    // Python finds a virtual environment from the link that started it.
    ...(basename(dirname(path)) === 'bin' ? [toolchainOf(dirname(path), covered)] : []),
  ]);
  return [...files, ...(await resolveUnhidden(around, hidden))];
}

/** Links stay links, because a program finds its own parts from where it really is. */
async function linkMounts(
  { folder }: MountOptions,
  installed: ResolvedPath[],
  granted: Bind[],
  covered: string[],
): Promise<Mount[]> {
  const links = (await Promise.all(installed.map(({ path }) => linksTo(path)))).flat();
  const grants = granted.filter(({ at }) => at !== SANDBOX_PATHS.temp);
  const mounts: Mount[] = [];
  for (const [at, to] of new Map(links.map(({ at, to }) => [at, to]))) {
    const isHidden =
      covered.some((hiddenPath) => isBelow(at, hiddenPath)) && !grants.some((it) => isVisibleThrough(it, at, covered));
    const isTaken = grants.some((it) => it.at === at || isBelow(it.at, at));
    // One made right in the private temp folder is still there from the last command.
    const isLeftOver =
      dirname(at) === SANDBOX_PATHS.temp && (await lstat(join(folder.temp, basename(at))).catch(() => false));
    if (isHidden && !isTaken && !isLeftOver) mounts.push({ kind: 'link', at, to });
  }
  return mounts;
}

/** Whether `at` is in sight through `outer` already. Mounting it again could trip on a link that `outer` holds. */
function isVisibleThrough(outer: Bind, at: string, covered: string[]): boolean {
  return (
    isBelow(at, outer.at) && !covered.some((hiddenPath) => isBelow(hiddenPath, outer.at) && isBelow(at, hiddenPath))
  );
}

/** Programs in `bin` need the `lib` beside it, unless that would lay open a hidden place or a user's sockets. */
function toolchainOf(entry: string, covered: string[]): string {
  const parent = dirname(entry);
  const isPrivate = covered.includes(parent) || dirname(parent) === '/run/user';
  return ['bin', 'sbin', '.bin', 'shims'].includes(basename(entry)) && !isPrivate ? parent : entry;
}

/** Often a link into `/run`. */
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

/** A mask inside another hides nothing more and would show a name, unless a grant between them opened the way again. */
function isRedundantMask(mask: Mount, outer: string, granted: Bind[]): boolean {
  const reopens = ({ at }: Bind) => (at === outer || isBelow(at, outer)) && isBelow(mask.at, at);
  return isBelow(mask.at, outer) && !granted.some(reopens);
}

/**
 * The private temp folder lasts from one command to the next, so a command could swap the parent of a mount point in it
 * for a link, which bubblewrap would follow. A folder that is a mount point itself cannot be swapped.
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

/** Those of `paths` that exist, once each. */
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
