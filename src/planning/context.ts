import type { Config } from '../config/config.ts';
import type { SelectorCommands } from '../jobs/selector-command.ts';
import type { Store } from '../store/store.ts';
import type { Workspaces } from '../workspace/types.ts';

export interface PlanningContext {
  config: Config;
  store: Store;
  workspaces: Workspaces;
  /** Without it, `for_each.command` is refused. */
  selectorCommands?: SelectorCommands;
}
