import { existsSync, readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { isProgram } from '../process/lookup.ts';
import { runOrThrow } from '../process/run.ts';

export const SERVER_NAMES = ['redis-server', 'valkey-server'];

export interface RedisBinary {
  command: string;
  /** The whole environment that the server needs. */
  env: Record<string, string>;
}

export class TooOldError extends Error {}

/** Throws unless the server runs on this machine and is recent enough for BullMQ. */
export async function probe({ command, env }: RedisBinary): Promise<void> {
  const { stdout } = await runOrThrow(command, ['--version'], { env, timeoutMs: 20_000 });
  const version = /\bv=(\d+)\.(\d+)/.exec(stdout);
  if (!version) throw new Error('it did not print a version');
  const [major, minor] = [Number(version[1]), Number(version[2])];
  if (major < 6 || (major === 6 && minor < 2)) throw new TooOldError(`version ${major}.${minor} is too old`);
}

/** Finds the server in a conda environment or in a tree of unpacked Debian packages. */
export function serverUnder(root: string): RedisBinary | undefined {
  const find = (bin: string): string | undefined => SERVER_NAMES.map((name) => join(root, bin, name)).find(isProgram);
  const debian = find('usr/bin');
  if (debian) return { command: debian, env: libraryPath(root) };
  const conda = find('bin');
  return conda ? { command: conda, env: {} } : undefined;
}

/** conda's programs find their libraries relative to themselves; Debian's look in /usr/lib unless told otherwise. */
function libraryPath(root: string): Record<string, string> {
  const libraries = [join(root, 'usr/lib'), join(root, 'lib')]
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)))
    .filter((file) => /\.so(\.\d+)*$/.test(file));
  if (libraries.length === 0) return {};
  return { LD_LIBRARY_PATH: [...new Set(libraries.map((file) => dirname(file)))].join(delimiter) };
}
