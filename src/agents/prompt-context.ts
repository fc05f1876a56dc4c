import { openingOf } from '../jobs/conversation/shared-prefix.ts';
import { resultText } from '../jobs/result-text.ts';
import { normalizeScope, type Scope } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { truncate } from '../jobs/text.ts';
import type { EarlierStages } from '../store/jobs/earlier-stages.ts';
import type { JobSummary, RelatedJobs } from '../store/jobs/related-jobs.ts';
import { type AttachmentSource, describeAttachments } from './attachments.ts';

export const RESULTS_PATH = '.sluice/results.md';

/** The first message is billed on every turn, so these limit its parts. The results file has the results in full. */
const MAX_DEPENDENCIES_LENGTH = 200_000;
const MAX_EARLIER_STAGES_LENGTH = 16_000;
const MAX_SCOPE_LENGTH = 4000;

const sectionOf = ({ id, key, state, result }: JobSummary): string =>
  `## ${key ?? id}\n\n${result ? resultText(result) : `(no result: ${state})`}`;

interface EarlierJobs {
  dependencies: JobSummary[];
  lowerStages?: EarlierStages<JobSummary>;
  /** A dependency in a lower stage counts once. */
  count: number;
}

async function readEarlierJobs(spec: JobSpec, batchId: string, relatedJobs: RelatedJobs): Promise<EarlierJobs> {
  const { depends_on: keys, stage = 0 } = spec;
  const dependencies = keys ? await relatedJobs.byKey(batchId, [...new Set(keys)]) : [];
  const lowerStages = await relatedJobs.belowStage(batchId, stage);
  const others = dependencies.filter((job) => (job.stage ?? 0) >= stage);
  return { dependencies, lowerStages, count: lowerStages.count + others.length };
}

/** The results of the lower stages' jobs that are not also dependencies, or nothing if they exceed `maxLength`. */
async function describeLowerStages({ dependencies, lowerStages }: EarlierJobs, maxLength: number): Promise<string> {
  if (!lowerStages?.count) return '';
  const named = new Set(dependencies.map(({ id }) => id));
  let text = '';
  for await (const page of lowerStages.pages()) {
    for (const job of page) if (!named.has(job.id)) text += `${text && '\n\n'}${sectionOf(job)}`;
    if (text.length > maxLength) return '';
  }
  return text;
}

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
    this.#load = async () => (batchId ? readEarlierJobs(spec, batchId, relatedJobs) : { dependencies: [], count: 0 });
  }

  /** The content of `RESULTS_PATH`, or undefined if there are no earlier jobs. */
  async resultsFile(): Promise<Buffer | undefined> {
    const earlier = await (this.#results ??= this.#load());
    if (earlier.count === 0) return undefined;
    const sections = [...earlier.dependencies.map(sectionOf), await describeLowerStages(earlier, Infinity)];
    return Buffer.from(`${sections.filter(Boolean).join('\n\n')}\n`);
  }

  /** The agent's first message. The text that jobs may share comes first, so that it can be cached across them. */
  async task({ withAttachments = true } = {}): Promise<string> {
    const { verify, scope, attach = [] } = this.#spec;
    const earlier = await (this.#results ??= this.#load());
    const { dependencies, count } = earlier;
    const share = Math.floor(MAX_DEPENDENCIES_LENGTH / dependencies.length);
    const stages = await describeLowerStages(earlier, MAX_EARLIER_STAGES_LENGTH);
    const paragraphs = [
      openingOf(this.#spec),
      scope && describeScope(scope),
      verify && `Your work is accepted only if this command then passes:\n${verify}`,
      dependencies.length > 0 &&
        `# Results of the jobs that you depend on\n\n${dependencies.map((job) => truncate(sectionOf(job), share)).join('\n\n')}`,
      stages && `# Results of earlier stages\n\n${stages}`,
      count > 0 && `The results of all ${count} earlier jobs are in ${RESULTS_PATH}, in full.`,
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
