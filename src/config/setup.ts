import type { Logger } from 'pino';
import { type Config, loadConfig } from './config.ts';
import { makeDataDir } from './data-dir.ts';
import type { Environment } from './environment.ts';
import { createLog } from './log.ts';
import { createRedactor, type Redact } from './secrets.ts';

/** The configuration and services that both the API and a worker need at start-up. */
export interface Setup {
  environment: Environment;
  config: Config;
  redact: Redact;
  log: Logger;
}

export function loadSetup(environment: Environment): Setup {
  const config = loadConfig(environment);
  makeDataDir(environment.dataDir);
  const redact = createRedactor(environment, config);
  return { environment, config, redact, log: createLog(environment.variables, redact) };
}
