import { hash } from 'node:crypto';
import { sortKeys } from '../../jobs/text.ts';

export const WARN_AT = 3;
export const STOP_AT = 5;

/** The prefix of a step that never resets the counts, such as a progress report. It is stored in transcripts. */
const IDLE = '~';

/** Hashes an action of the agent together with its result. */
export function stepDigest(action: unknown, result: string, { idle = false } = {}): string {
  const digest = hash('sha1', JSON.stringify(action, sortKeys) + result, 'base64url').slice(0, 12);
  return idle ? IDLE + digest : digest;
}

/**
 * Counts how often the agent has repeated a step since it last changed a file or took a new step. This catches a cycle
 * of two or three calls, but not paging through a file or running the same tests between edits.
 */
export class LoopGuard {
  readonly #seen = new Set<string>();
  readonly #counts = new Map<string, number>();

  /** Records one turn's steps, and returns the highest repeat count among them. */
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
    // The job fails at this count. Reset it so that a retry starts from zero.
    if (highest >= STOP_AT) this.#counts.clear();
    return highest;
  }
}
