import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { absoluteRepo, uncommittedWarning } from '../../../client/checkout.ts';
import { currentCheckout, resolveRepos } from '../../../client/repos.ts';
import { SetupError } from '../../../config/setup-error.ts';
import { omitUndefined } from '../../../jobs/collections.ts';
import type { ValidationIssue } from '../../../jobs/validation.ts';
import { type BatchFile, type FileOptions, readBatchFile } from '../../batch-file/batch-file.ts';
import { MAX_FILE_BYTES } from '../../batch-file/limits.ts';
import { buildTemplate } from './each.ts';

export interface SubmissionOptions extends FileOptions {
  /** The id of the batch to update. */
  update?: string;
  each?: string;
  prompt?: string;
  name?: string;
  repo?: string;
  base?: string;
  branch?: string;
  finalVerify?: string;
  budgetUsd?: number;
  budgetTokens?: number;
  maxConcurrent?: number;
  canary?: number;
  agent?: string;
  provider?: string;
  model?: string;
  effort?: string;
  setup?: string;
  verify?: string;
  maxTurns?: number;
  priority?: number;
  /** False for `--no-scope`. */
  scope?: string[] | false;
}

/** Builds a batch from the file and the flags. A flag overrides the file's batch fields and defaults, but not a job's. */
export async function buildSubmission(
  file: string | undefined,
  options: SubmissionOptions,
  cwd: string,
): Promise<BatchFile> {
  const { name, repo, base, branch, canary, prompt, agent, provider, model, setup, verify, priority } = options;
  const forBatch = omitUndefined({
    name,
    repo,
    base,
    branch,
    canary,
    final_verify: options.finalVerify,
    budget_usd: options.budgetUsd,
    budget_tokens: options.budgetTokens,
    max_concurrent: options.maxConcurrent,
  });
  const forJobs = omitUndefined({
    agent,
    provider,
    model,
    effort: options.effort,
    setup,
    verify,
    priority,
    max_turns: options.maxTurns,
    scope: options.scope || undefined,
    prompt: file === undefined ? undefined : prompt,
  });

  const source = file === undefined ? fromEach(options, cwd) : await fromFile(file, options);
  const { batch, warnings } = source;
  Object.assign(batch, forBatch);
  const defaults = Object.assign(batch.defaults ?? {}, forJobs);
  for (const field of ['repo', 'base', 'branch'] as const) if (field in forBatch) delete defaults[field];
  if (options.scope === false) delete defaults.scope;
  if (Object.keys(defaults).length > 0) batch.defaults = defaults;

  const repos = resolveRepos(batch, cwd);
  warnings.push(...repos.flatMap((path) => uncommittedWarning(path, file && resolve(cwd, file)) ?? []));
  // An update keeps the batch's own repository.
  if (repos.length === 0 && options.update === undefined)
    warnings.push('No `repo` is given, so each job gets an empty folder. To work on this checkout, add --repo .');

  function formatIssue(issue: ValidationIssue): string {
    const [first = '', second = ''] = issue.path.map(String);
    const flag = first in forBatch ? first : first === 'defaults' && second in forJobs && second;
    return flag ? `--${flag.replaceAll('_', '-')}: ${issue.detail}` : source.formatIssue(issue);
  }
  return { batch, warnings, formatIssue };
}

async function fromFile(file: string, options: SubmissionOptions): Promise<BatchFile> {
  if (file === '-') return readBatchFile('standard input', await readLimited(process.stdin), options);
  const bytes = await readLimited(createReadStream(file)).catch(({ code, message }: NodeJS.ErrnoException) => {
    const cause = code === 'ENOENT' ? 'There is no such file' : code === 'EISDIR' ? 'It is a folder' : message;
    throw new SetupError(`Cannot read ${file}. ${cause}. Give a batch file, or use --each GLOB --prompt TEXT.`);
  });
  return readBatchFile(file, bytes, options);
}

/** Stops once the input is over the limit, which is enough to refuse it. */
async function readLimited(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_FILE_BYTES) break;
  }
  return Buffer.concat(chunks);
}

function fromEach({ each, prompt, repo, scope }: SubmissionOptions, cwd: string): BatchFile {
  if (!each)
    throw new SetupError(
      "Give a batch file, or --each GLOB --prompt TEXT, as in: sluice run --each 'src/*.js' --prompt 'Document {{path}}'",
    );
  if (!prompt?.trim()) throw new SetupError('--each needs --prompt, to say what to do with each {{path}}.');
  const repository = repo === undefined ? currentCheckout(cwd, '--each') : absoluteRepo(repo, cwd);
  const for_each = {
    ...buildTemplate(each, prompt, repository, cwd),
    ...(scope !== false && { scope: scope ?? ['{{path}}'] }),
  };
  const formatIssue = ({ path, detail }: ValidationIssue): string => {
    const field = path.map(String).findLast((part) => !/^\d+$/.test(part)) ?? 'for_each';
    return `--${['for_each', 'files', 'directories'].includes(field) ? 'each' : field.replaceAll('_', '-')}: ${detail}`;
  };
  return { batch: { repo: repository, for_each }, warnings: [], formatIssue };
}
