import { indent } from '../../../client/format.ts';
import type { JobError } from '../../../jobs/job.ts';
import type { Reason } from '../../../jobs/states.ts';
import { createProgressView, type Output, type ProgressView } from '../../format/progress.ts';
import { type BatchStatus, progressOf } from './follow.ts';

/** Piped output keeps every progress line, so it gets one only after this many more jobs have ended. */
const JOBS_PER_PIPED_LINE = 6;

/** What the agent did, for each kind of failure that shows a false success. */
const FALSE_SUCCESSES: Partial<Record<Reason, string>> = {
  no_changes: 'but git shows no change',
  review_rejected: 'and its test passes, but the reviewer says no',
};

/** Tells the demo's story, around a view of the batch's progress. */
export class Narrator {
  readonly #view: ProgressView;
  readonly #isPiped: boolean;
  readonly #caughtJobs = new Set<string>();
  #lastStep: number | undefined;

  constructor(output: Output) {
    this.#view = createProgressView(output);
    this.#isPiped = !output.isTTY;
  }

  print(...lines: string[]): void {
    this.#view.log(lines.join('\n'));
  }

  /** Prints one event of the story. */
  tell(headline: string, ...details: string[]): void {
    this.print('', `> ${headline}`, ...details.map((line) => indent(line)));
  }

  /** Shows the batch's progress, and tells of each false success that a check has caught since the last call. */
  update(status: BatchStatus): void {
    for (const { id, key, errors } of status.jobs) {
      const caught = errors.find(({ reason }) => reason in FALSE_SUCCESSES);
      if (caught && !this.#caughtJobs.has(id)) this.#tellOfFalseSuccess(key ?? id, caught);
      if (caught) this.#caughtJobs.add(id);
    }
    const progress = progressOf(status);
    const step = Math.floor((progress.counts.succeeded + progress.counts.dead) / JOBS_PER_PIPED_LINE);
    if (!this.#isPiped || step !== this.#lastStep) this.#view.update(progress);
    this.#lastStep = step;
  }

  /** Leaves the last progress on the screen. */
  close(): void {
    this.#view.close();
  }

  #tellOfFalseSuccess(path: string, { reason, message }: JobError): void {
    this.tell(
      `A false success is caught in ${path}.`,
      `The agent says that it is done, ${FALSE_SUCCESSES[reason]}.`,
      ...message.split('\n').map((line) => `| ${line}`),
      'Nothing lands. The job goes back, to the larger model.',
    );
  }
}
