import { bytesInMemory, LIMITS } from '../jobs/limits.ts';
import type { JobFields } from '../jobs/submission.ts';
import { ValidationError, type ValidationIssue } from '../jobs/validation.ts';

/**
 * Adds up a submission's jobs as they are made. A small request can expand to gigabytes, because every job has its own
 * copy of its template and of `defaults`, so it must be refused before the rest is built.
 */
export class BatchSize {
  #jobs = 0;
  #bytes = 0;
  #dependencies = 0;

  get bytes(): number {
    return this.#bytes;
  }

  /** Throws a `ValidationError` for `path` if the job takes the submission over a limit. */
  add(job: JobFields, path: ValidationIssue['path']): void {
    this.#jobs += 1;
    this.#bytes += bytesInMemory(JSON.stringify(job));
    this.#dependencies += job.depends_on?.length ?? 0;
    const detail = this.#excess();
    if (detail) throw new ValidationError([{ path, detail }]);
  }

  #excess(): string | undefined {
    if (this.#jobs > LIMITS.jobsPerBatch)
      return `The batch would exceed the limit of ${LIMITS.jobsPerBatch} jobs. Narrow the selectors`;
    if (this.#dependencies > LIMITS.dependenciesPerBatch)
      return `The jobs' \`depends_on\` would exceed the limit of ${LIMITS.dependenciesPerBatch} entries in all. Use \`stage\` to wait for this many jobs`;
    if (this.#bytes <= LIMITS.batchBytes) return undefined;
    return (
      `With \`defaults\` and placeholders filled in, the first ${this.#jobs} jobs already exceed the limit of ` +
      `${LIMITS.batchBytes / 2 ** 20} MiB. Commit long text as a file and name it in \`attach\`, or split the batch`
    );
  }
}
