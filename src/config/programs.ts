import { accessSync, constants, statSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';

let line: Promise<void> = Promise.resolve();

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * Lets one caller go in each turn of the event loop. Starting a process blocks the loop for some milliseconds, and for
 * longer in a large worker, so a thousand agents that all did it at once would cost the worker its lease.
 */
export function turnToSpawn(): Promise<void> {
  line = line.then(() => nextTurn());
  return line;
}
