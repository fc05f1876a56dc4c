import type { Store } from '../../src/store/store.ts';
import type { Chore } from './chore.ts';

/** Finishes the knock-on effects of a change whose process died part-way, such as opening a large stage. */
export const goOn = ({ upkeep }: Store): Chore => ({ name: 'go-on', everyMs: 1000, run: () => upkeep.goOn() });
