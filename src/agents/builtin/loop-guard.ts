import { hash } from 'node:crypto';
import { sortKeys } from '../../jobs/text.ts';

export const WARN_AT = 3;
export const STOP_AT = 5;

/** Marks a step that never counts as news, such as a note to oneself. */
const IDLE = '~';

/** A digest of something that the agent did, with what came of it. */
export function stepDigest(action: unknown, result: string, { idle = false } = {}): string {
  const digest = hash('sha1', JSON.stringify(action, sortKeys) + result, 'base64url').slice(0, 12);
  return idle ? IDLE + digest : digest;
}

/**
 * Counts how often the agent has done the same thing, with the same result, since it last changed a file or saw
 * anything new. So going round two or three calls is caught, while reading page after page, or running the same
 * tests between edits, is not.
 */
export class LoopGuard {
  readonly #seen = new Set<string>();
  readonly #counts = new Map<string, number>();

  /** Takes one turn's steps, and returns the highest count among them. */
  observe(steps: string[], filesChanged: boolean): number {
    if (filesChanged) this.#seen.clear();
    if (filesChanged || steps.some((step) => !step.startsWith(IDLE) && !this.#seen.has(step))) this.#counts.clear();

    let highest = 0;
    for (const step of new Set(steps)) {
      const count = (this.#counts.get(step) ?? 0) + 1;
      this.#seen.add(step);
      this.#counts.set(step, count);
      highest = Math.max(highest, count);
    }
    // The job stops here. If it is retried, it gets a fresh count.
    if (highest >= STOP_AT) this.#counts.clear();
    return highest;
  }
}
