import { type Config, retentionMs } from '../../src/config/config.ts';
import { fleetLimitsOf } from '../../src/config/fleet.ts';
import type { Store } from '../../src/store/store.ts';
import { buryDeadWorkers } from './bury-dead-workers.ts';
import type { Chore } from './chore.ts';
import { expireFinished } from './expire-finished.ts';
import { goOn } from './go-on.ts';
import { reissueTickets } from './reissue-tickets.ts';
import { restoreLimits } from './restore-limits.ts';
import { sampleHistory } from './sample-history.ts';
import { unfoldBatches } from './unfold-batches.ts';

/** The chores that keep Redis truthful. The API runs them too, so that they go on when no worker is left. */
export const fleetChores = (store: Store, config: Config): Chore[] => [
  buryDeadWorkers(store),
  restoreLimits(store, fleetLimitsOf(config)),
  reissueTickets(store),
  unfoldBatches(store),
  goOn(store),
  sampleHistory(store),
  expireFinished(store, retentionMs(config)),
];
