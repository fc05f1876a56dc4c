import type { Service } from './service.ts';
import type { Daemon, Testbed } from './testbed.ts';
import { within } from './wait.ts';

/** docs/failures.md promises a replacement after 15 s. */
const REPLACEMENT_SECONDS = 45;

/** A `sluice serve` with one worker of its own, which only `serve` may replace. */
export class SupervisedWorker {
  readonly service: Service;
  /** The process id of the worker that was last ready. */
  pid: number | undefined;
  isFrozen = false;

  constructor(testbed: Testbed, name: string, daemon: Daemon) {
    this.service = testbed.startServe(name, 1, daemon);
    this.service.onLine = (line) => {
      if (line.includes('"Worker ready"')) this.pid = (JSON.parse(line) as { pid: number }).pid;
    };
  }

  /** Stops the worker for good, and returns whether `serve` has replaced it. */
  async freeze(): Promise<boolean> {
    const { pid } = this;
    if (!pid) return false;
    this.isFrozen = true;
    process.kill(pid, 'SIGSTOP');
    const isReplaced = (await within(REPLACEMENT_SECONDS, () => this.pid !== pid)) ?? false;
    if (!isReplaced) this.service.crashes.push(`${this.service.name} did not replace its frozen worker`);
    this.isFrozen = !isReplaced;
    return isReplaced;
  }
}
