import { resultText } from '../jobs/result-text.ts';
import { normalizeScope, type Scope } from '../jobs/scope/scope.ts';
import { openingOf } from '../jobs/shared-prefix.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { truncate } from '../jobs/text.ts';
import type { JobSummary, RelatedJobs } from '../store/jobs/related-jobs.ts';
import { type AttachmentSource, describeAttachments } from './attachments.ts';

export const RESULTS_PATH = '.sluice/results.md';

/** The first message is billed on every turn, so these limit its parts. The results file has the results in full. */
const MAX_DEPENDENCIES_LENGTH = 200_000;
const MAX_EARLIER_STAGES_LENGTH = 16_000;
const MAX_SCOPE_LENGTH = 4000;

interface EarlierJobs {
  dependencies: JobSummary[];
  /** The jobs of lower stages that are not also dependencies. */
  earlier: JobSummary[];
}

const sectionOf = ({ id, key, state, result }: JobSummary): string =>
  `## ${key ?? id}\n\n${result ? resultText(result) : `(no result: ${state})`}`;

/** Adds a job's instructions, scope, `verify` command and attached files, and the results of earlier jobs, to its prompt. */
export class PromptContext {
  readonly #spec: JobSpec;
  readonly #files: AttachmentSource | undefined;
  readonly #load: () => Promise<EarlierJobs>;
  #results: Promise<EarlierJobs> | undefined;

  /** Pass no `batchId` for a subagent, which gets no results of earlier jobs. */
  constructor(spec: JobSpec, batchId: string | undefined, relatedJobs: RelatedJobs, files?: AttachmentSource) {
    this.#spec = spec;
    this.#files = files;
    this.#load = async () => {
      const dependencies =
        batchId && spec.depends_on ? await relatedJobs.byKey(batchId, [...new Set(spec.depends_on)]) : [];
      const earlier = batchId ? await relatedJobs.belowStage(batchId, spec.stage ?? 0) : [];
      const named = new Set(dependencies.map(({ id }) => id));
      return { dependencies, earlier: earlier.filter(({ id }) => !named.has(id)) };
    };
  }

  /** The content of `RESULTS_PATH`, or undefined if there are no earlier jobs. */
  async resultsFile(): Promise<Buffer | undefined> {
    const { dependencies, earlier } = await (this.#results ??= this.#load());
    const all = [...dependencies, ...earlier];
    return all.length > 0 ? Buffer.from(`${all.map(sectionOf).join('\n\n')}\n`) : undefined;
  }

  /** The agent's first message. The text that jobs may share comes first, so that it can be cached across them. */
  async task({ withAttachments = true } = {}): Promise<string> {
    const { verify, scope, attach = [] } = this.#spec;
    const { dependencies, earlier } = await (this.#results ??= this.#load());
    const share = Math.floor(MAX_DEPENDENCIES_LENGTH / dependencies.length);
    const stages = earlier.map(sectionOf).join('\n\n');
    const paragraphs = [
      openingOf(this.#spec),
      scope && describeScope(scope),
      verify && `Your work is accepted only if this command then passes:\n${verify}`,
      dependencies.length > 0 &&
        `# Results of the jobs that you depend on\n\n${dependencies.map((job) => truncate(sectionOf(job), share)).join('\n\n')}`,
      stages && stages.length <= MAX_EARLIER_STAGES_LENGTH && `# Results of earlier stages\n\n${stages}`,
      dependencies.length + earlier.length > 0 &&
        `The results of all ${dependencies.length + earlier.length} earlier jobs are in ${RESULTS_PATH}, in full.`,
      withAttachments && attach.length > 0 && this.#files && (await describeAttachments(attach, this.#files)),
    ];
    return paragraphs.filter(Boolean).join('\n\n').toWellFormed();
  }
}

export function describeScope(scope: Scope): string {
  const { write } = normalizeScope(scope);
  if (write.length === 0) return 'Your scope is read-only. Any change to a file is undone.';
  return `Your scope is: ${truncate(write.join(', '), MAX_SCOPE_LENGTH)}. Any change outside it is undone.`;
}
