import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Redis } from 'ioredis';
import { namesIn } from '../../src/workspace/files/disk.ts';

/** Keys that represent a lock, a claim, a slot or a reservation. None may exist while nothing runs. */
const HOLD_KEYS = /^sluice:(locks|landings?|scope|worker|waiting|room|lanes|limbo|agenda|bull:jobs:active)(:|$)/;
/** Keys that never expire. None of them grows with the number of jobs. */
const PERMANENT_KEYS =
  /^sluice:(format|seq|limits|pools|counters|histograms|history|events|workers|rooms|bull:[\w-]+:(meta|id|pc|events|marker))(:|$)/;

/** The processes, apart from `expected`, whose environment, arguments or working folder name the run's folder. */
export function leakedProcesses(home: string, expected: (number | undefined)[]): string[] {
  return readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid) && !expected.includes(Number(pid)))
    .flatMap((pid) => {
      try {
        const [argv = '', env = ''] = ['cmdline', 'environ'].map((file) =>
          readFileSync(`/proc/${pid}/${file}`, 'utf8'),
        );
        const isOurs = [argv, env, readlinkSync(`/proc/${pid}/cwd`)].some((text) => text.includes(home));
        return isOurs ? [`${pid} ${argv.replaceAll('\0', ' ').slice(0, 100)}`] : [];
      } catch {
        // The process has exited, or belongs to another user.
        return [];
      }
    });
}

/** Open workspaces, and the private folders of their shells. */
export async function leakedFolders(dataDirs: string[]): Promise<string[]> {
  const folders = dataDirs.flatMap((dir) => [join(dir, 'git', 'live'), join(dir, 'shells')]);
  const listings = folders.map(async (folder) => (await namesIn(folder)).map((name) => join(folder, name)));
  return (await Promise.all(listings)).flat();
}

/** Leftover locks, claims and slots, and budget that is still reserved for a call. */
export async function leakedHolds(redis: Redis): Promise<string[]> {
  const keys = await redis.keys('*');
  const accounts = keys.filter((key) => /^sluice:(job|batch|day):[^:]+(:family)?$/.test(key));
  const holds = await Promise.all(accounts.map((key) => redis.hmget(key, 'held_tokens', 'held_nano_usd')));
  return [...keys.filter((key) => HOLD_KEYS.test(key)), ...accounts.filter((_, i) => holds[i]?.some(Number))];
}

/** Keys that have no TTL and still exist after all work has expired. */
export async function leakedKeys(redis: Redis): Promise<string[]> {
  const keys = (await redis.keys('*')).filter((key) => !PERMANENT_KEYS.test(key));
  const ttls = await Promise.all(keys.map((key) => redis.pttl(key)));
  return keys.filter((_, i) => ttls[i] === -1);
}

export interface Search {
  place: string;
  bytes: number;
  isFound: boolean;
}

export const search = (place: string, text: string, secret: string): Search => ({
  place,
  bytes: text.length,
  isFound: new RegExp(secret, 'i').test(text),
});

export const searchFolder = (folder: string, secret: string): Search[] =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((file) => search(file, readFileSync(file, 'latin1'), secret));
