import type { Store } from '../../src/store/store.ts';
import type { Chore } from './chore.ts';

const EVERY_MS = 100;

/** Gives tickets to jobs that were waiting for a provider, a rate limit or the next day's budget. */
export const wakeRooms = ({ upkeep }: Store): Chore => ({
  name: 'wake-rooms',
  everyMs: EVERY_MS,
  run: () => upkeep.wakeRooms(EVERY_MS),
});
