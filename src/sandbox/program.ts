import { open, readlink, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { findProgram, isProgram } from '../process/lookup.ts';
import { type Host, isBelow } from './host.ts';

/** Enough for any script's shebang line, and for a whole wrapper script. */
const HEAD_BYTES = 4096;
/** Linux's limit on the symlinks followed in one path. */
const MAX_LINKS = 40;

/** The program could not be started. The message gives the cause and the fix. */
export class ProgramMissing extends Error {}

export interface Link {
  at: string;
  to: string;
}

/** The absolute path of `name`, which is a path or is looked for on the worker's PATH. */
export async function locateProgram(host: Host, name: string, hidden: string[]): Promise<string> {
  const path = name.includes('/') ? resolve(name) : findProgram(name, host.helperEnv);
  if (!path) {
    throw new ProgramMissing(
      `The program "${name}" was not found on the worker's PATH. Install it, or put its path in the agent's \`command\`.`,
    );
  }
  if (!(await isFile(path))) {
    throw new ProgramMissing(`The program ${path} was not found. Install it, or correct the agent's \`command\`.`);
  }
  if (!isProgram(path)) throw new ProgramMissing(`The program ${path} is not executable. Run \`chmod +x\` on it.`);
  if (await isWithin(path, hidden)) {
    throw new ProgramMissing(`The program ${path} is among Sluice's own files, which the sandbox hides. Move it.`);
  }
  return path;
}

/** Returns the files that `argv` names by absolute path, and their interpreters. */
export async function filesOf(argv: string[]): Promise<string[]> {
  const files = new Set<string>();
  const add = async (path: string): Promise<void> => {
    if (!isAbsolute(path) || files.has(path) || !(await isFile(path))) return;
    files.add(path);
    for (const next of await programsRunBy(path)) await add(next);
  };
  for (const item of argv) await add(item);
  return [...files];
}

/** Every `node_modules` that Node would search from a file in `folder`. */
export function moduleFolders(folder: string): string[] {
  return [join(folder, 'node_modules'), ...(folder === '/' ? [] : moduleFolders(dirname(folder)))];
}

/** Returns the symlinks that are followed to resolve `path`, each at its real location. */
export async function linksTo(path: string): Promise<Link[]> {
  const links: Link[] = [];
  const names = path.split('/');
  for (let folder = '/'; names.length > 0 && links.length < MAX_LINKS; ) {
    const at = join(folder, names.shift() ?? '');
    const to = await readlink(at).catch(() => undefined);
    if (to === undefined) {
      folder = at;
      continue;
    }
    links.push({ at, to });
    names.unshift(...to.split('/'));
    if (isAbsolute(to)) folder = '/';
  }
  return links;
}

/** True if `path` is one of `roots` or is inside one, after resolving symlinks. */
export async function isWithin(path: string, roots: string[]): Promise<boolean> {
  const follow = (it: string) => realpath(it).catch(() => it);
  const real = await follow(path);
  return (await Promise.all(roots.map(follow))).some((root) => real === root || isBelow(real, root));
}

/**
 * Returns a script's interpreter. For a shell script, also returns the programs that it names, since it may be a
 * wrapper.
 */
async function programsRunBy(path: string): Promise<string[]> {
  const head = await headOf(path).catch(() => '');
  const [firstLine] = /^#!.*/.exec(head) ?? [''];
  const text = /\b(ba|da|z)?sh\b/.test(firstLine) ? head : firstLine;
  const named = text.match(/(?<=["'])\/[^"'\n]+|(?<=[\s!])\/[^\s"';]+/g) ?? [];
  return named.filter((it) => isProgram(it) || it.includes('/node_modules/'));
}

async function headOf(path: string): Promise<string> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(HEAD_BYTES) }).finally(() => file.close());
  return buffer.toString('utf8', 0, bytesRead);
}

async function isFile(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() ?? false;
}
