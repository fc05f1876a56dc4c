import type { Logger } from 'pino';
import type { Config } from '../config/config.ts';
import type { Redact } from '../config/secrets.ts';
import type { Store } from '../store/store.ts';
import type { Workspaces } from '../workspace/types.ts';

export interface PublishingContext {
  config: Config;
  store: Store;
  workspaces: Workspaces;
  /** The operator's environment, with the forges' tokens and git's credentials. */
  env: NodeJS.ProcessEnv;
  redact: Redact;
  log: Logger;
}
