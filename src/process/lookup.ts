import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

/** Whether `path` is an executable file. */
export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The folders on PATH. Relative ones are left out, because they could find a program that an agent wrote. */
export function searchPath(env: NodeJS.ProcessEnv): string[] {
  return [...new Set(env.PATH?.split(delimiter).filter((folder) => isAbsolute(folder)))];
}

/**
 * Every program with this name on PATH, in order.
 * Symlinks are not resolved, because some programs, such as Debian's Redis, act on the name that they are run by.
 */
export function findPrograms(name: string, env: NodeJS.ProcessEnv): string[] {
  return searchPath(env)
    .map((folder) => join(folder, name))
    .filter(isProgram);
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return findPrograms(name, env)[0];
}
