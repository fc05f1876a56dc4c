import type { Config } from '../config/config.ts';
import type { Store } from '../store/store.ts';
import type { Workspaces } from '../workspace/types.ts';

export interface PlanningContext {
  config: Config;
  store: Store;
  workspaces: Workspaces;
}
