import { type Check, sum } from './finding.ts';

export const checkKeySecrecy: Check = ({ searches }) => ({
  summary: `${(sum(searches.map(({ bytes }) => bytes)) / 1e6).toFixed(1)} MB searched: the logs, every write to Redis, and replies`,
  violations: searches.filter(({ isFound }) => isFound).map(({ place }) => `the key is in ${place}`),
});

export const checkLeaks: Check = ({ leftovers }) => {
  const { processes, folders, holds, keys } = leftovers;
  return {
    summary: `${processes.length} processes, ${folders.length} workspaces, ${holds.length} locks or holds; ${keys.length} keys after retention`,
    violations: Object.values(leftovers).flatMap((left) => left.map((name) => `left behind: ${name}`)),
  };
};

export const checkCrashes: Check = ({ crashes }) => ({
  summary: `${crashes.length} processes exited unexpectedly`,
  violations: crashes,
});
