import { homedir } from 'node:os';
import { delimiter } from 'node:path';
import { searchPath } from '../process/lookup.ts';
import { findAccount } from './account.ts';

const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

/** The machine, as the worker's environment describes it. */
export interface Host {
  env: NodeJS.ProcessEnv;
  home: string;
  /** `home`, and the one in the user database if HOME names another. Either may hold credentials. */
  homes: string[];
  /** The folders on PATH. Relative ones are left out, since they would find programs that an agent wrote. */
  path: string[];
  /** The complete environment of the programs that Sluice itself runs, such as `mkfifo`. */
  helperEnv: Record<string, string>;
}

export function describeHost(env: NodeJS.ProcessEnv): Host {
  const path = [...new Set([...searchPath(env), ...SYSTEM_PATH])];
  const home = env.HOME || homedir();
  const homes = [...new Set([home, findAccount()?.homedir ?? home])];
  return { env, home, homes, path, helperEnv: { PATH: path.join(delimiter), LC_ALL: 'C' } };
}

/** Whether `path` lies strictly below `folder`. Both must be absolute and normalised. */
export function isBelow(path: string, folder: string): boolean {
  return path !== folder && path.startsWith(folder === '/' ? folder : `${folder}/`);
}
