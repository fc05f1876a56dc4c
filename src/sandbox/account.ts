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
 * Returns `/etc/passwd` with `home` as the worker's home folder, because the JVM and ssh read that and ignore HOME. The
 * worker's entry is added if it is missing, as for a user from a directory service.
 */
export async function passwdWithHome(home: string): Promise<string> {
  const name = findAccount()?.username ?? 'sluice';
  const entry = [name, 'x', process.getuid?.(), process.getgid?.(), '', home, '/bin/sh'].join(':');
  const lines = (await readFile(PASSWD, 'utf8').catch(() => '')).split('\n');
  return [entry, ...lines.filter((line) => !line.startsWith(`${name}:`))].join('\n');
}
