import type { Environment } from '../../config/environment.ts';
import { runDaemon } from '../../daemon/daemon.ts';
import { banner } from '../format/banner.ts';

/** `sluice serve`. */
export function serve(environment: Environment, stopped: Promise<void>, workers: number): Promise<void> {
  return runDaemon(environment, { workers, stopped, onReady: (daemon) => console.log(banner(daemon)) });
}
