import { type Check, sum } from './finding.ts';

export const keyKept: Check = ({ searches }) => ({
  figure: `${(sum(searches.map(({ bytes }) => bytes)) / 1e6).toFixed(1)} MB searched: the logs, every write to Redis, and replies`,
  breaches: searches.filter(({ isFound }) => isFound).map(({ place }) => `the key is in ${place}`),
});

export const nothingLeft: Check = ({ leftovers }) => {
  const { processes, folders, holds, keys } = leftovers;
  return {
    figure: `${processes.length} processes, ${folders.length} workspaces, ${holds.length} locks or holds; ${keys.length} keys after retention`,
    breaches: Object.values(leftovers).flatMap((left) => left.map((name) => `left behind: ${name}`)),
  };
};

export const nothingCrashed: Check = ({ crashes }) => ({
  figure: `${crashes.length} processes ended by themselves`,
  breaches: crashes,
});
