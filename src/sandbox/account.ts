import { readFile } from 'node:fs/promises';
import { userInfo } from 'node:os';

export const PASSWD = '/etc/passwd';

/** The worker's entry in the user database. A container may run under a user id that has none. */
export function findAccount(): { username: string; homedir: string } | undefined {
  try {
    return userInfo();
  } catch {
    return undefined;
  }
}

/**
 * The user database, with `home` as the worker's home folder. The JVM and ssh look there and ignore HOME.
 * The entry is added if it is missing, as it is for a user from a directory service.
 */
export async function passwdWithHome(home: string): Promise<string> {
  const name = findAccount()?.username ?? 'sluice';
  const entry = [name, 'x', process.getuid?.(), process.getgid?.(), '', home, '/bin/sh'].join(':');
  const lines = (await readFile(PASSWD, 'utf8').catch(() => '')).split('\n');
  return [entry, ...lines.filter((line) => !line.startsWith(`${name}:`))].join('\n');
}
