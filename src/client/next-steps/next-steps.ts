// From the state of a batch or job to what its owner should do next. The commands and the MCP tools both end with this.

import type { FailureGroup } from '../../jobs/failures.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import type { Publication, PublishRequest } from '../../jobs/publication.ts';
import type { Checkout } from '../checkout.ts';
import { commandLine, counted } from '../format.ts';
import { retryGroupStep, retryJobStep } from './retry-steps.ts';
import { type RunArguments, type Step, step } from './steps.ts';

const PULL_REQUESTS_SHOWN = 3;

export interface DaemonState {
  isPaused: boolean;
  workers: number;
}

/** What the steps depend on, besides the batch. */
export interface Circumstances {
  failures?: FailureGroup[];
  daemon?: DaemonState;
  /** The batch's repository, if it is a checkout on this machine. */
  checkout?: Checkout;
  run?: RunArguments;
  /** The options of the last publication. */
  published?: PublishRequest;
}

/** The usual order is: canary, correct, run, review, publish, merge. The first step is the most likely one. */
export function nextSteps(batch: Batch, circumstances: Circumstances = {}): Step[] {
  const { id, publication } = batch;
  // A batch can be published before it has ended.
  if (publication?.state === 'running') return [step.status('See how far the publication is', id)];
  // The options are repeated, because another split would close the pull requests.
  const republish =
    publication?.state === 'failed' &&
    step.publish('Fix the cause, and publish again', id, circumstances.published ?? {});
  return [...(republish ? [republish] : []), ...stepsForState(batch, circumstances)];
}

function stepsForState(batch: Batch, circumstances: Circumstances): Step[] {
  switch (batch.state) {
    case 'running':
      return batch.paused ? whilePaused(batch, circumstances) : whileRunning(batch, circumstances);
    case 'incomplete':
      return [...toRepair(batch, circumstances), ...toSync(batch), ...toReview(batch)];
    case 'succeeded':
    case 'cancelled':
      return onceEnded(batch, circumstances);
  }
}

const toUnblock = (daemon: DaemonState | undefined): Step[] => [
  ...(daemon?.isPaused ? [step.resumeDaemon()] : []),
  ...(daemon?.workers === 0 ? [step.worker()] : []),
];

const whileRunning = ({ id, counts, waiting }: Batch, { daemon }: Circumstances): Step[] => [
  ...toUnblock(daemon),
  step.follow(id),
  ...(counts.dead > 0 ? [step.failures(id)] : []),
  ...((waiting.quota || waiting.provider) && !daemon?.isPaused ? [step.probe()] : []),
  ...(waiting.budget && counts.running === 0 ? [step.limits('See the budget that jobs wait for')] : []),
];

function whilePaused(batch: Batch, { run }: Circumstances): Step[] {
  const { id, counts, canary } = batch;
  return [
    ...(counts.dead > 0 ? [step.failures(id)] : []),
    ...toReview(batch),
    step.resume('Run the rest', id),
    ...(run && canary ? [step.run('Or edit it, and try a few more', run, { update: id, canary })] : []),
    ...(run ? [step.run('Or edit it, and run the rest', run, { update: id, canary: false })] : []),
    step.cancel(id),
  ];
}

function toRepair(batch: Batch, { failures = [], run }: Circumstances): Step[] {
  const { id, counts, sync, last_error } = batch;
  if (counts.dead > 0) {
    return [
      step.failures(id),
      ...failures.slice(0, 1).map((largest) => retryGroupStep(batch, largest)),
      ...(run ? [step.run('Or edit it, and apply the edit', run, { update: id, canary: false })] : []),
    ];
  }
  if (sync?.state === 'failed') return [step.sync('Fix the cause, and sync again', id)];
  const isWorkMissing = last_error?.reason === 'landing_failed';
  return [step.recheck(isWorkMissing ? 'Land the missing work again' : 'Fix the cause, and verify again', id)];
}

/** A sync that has begun has its own steps, and a cancelled batch cannot be synced. */
export function toSync({ id, state, sync, base_status: base }: Batch): Step[] {
  const canSync = state !== 'cancelled' && (!sync || sync.state === 'done') && base?.behind && !base.is_rewritten;
  return canSync ? [step.sync('Merge the base’s new commits', id)] : [];
}

export const hasChanges = ({ branch, counts, result_counts }: Batch): boolean =>
  branch !== null && counts.succeeded > result_counts.unchanged;

function toReview(batch: Batch): Step[] {
  const { id, counts, result_counts } = batch;
  if (counts.succeeded === 0) return [];
  return [
    step.review(id),
    ...(Object.values(result_counts.by_flag).some(Boolean) ? [step.flags(id)] : []),
    hasChanges(batch) ? step.diff(id) : step.answers(id),
  ];
}

function onceEnded(batch: Batch, circumstances: Circumstances): Step[] {
  const { checkout } = circumstances;
  const { id, branch, publication } = batch;
  if (branch === null || !hasChanges(batch)) return [...toReview(batch), step.report(id)];
  if (checkout?.merged.includes(branch)) return [step.report(id)];
  if (publication?.state === 'failed') return [];
  if (publication) return oncePublished(batch, publication, branch, circumstances);
  return [
    ...toReview(batch),
    ...toSync(batch),
    step.publish('Then preview its publication', id, { dry_run: true }),
    ...toMerge('Or merge it yourself', batch, branch, checkout),
  ];
}

/** The parts may then lack a correction, or still hold work that was reverted. */
export const hasRunSincePublished = ({ ended_at, publication }: Batch): boolean =>
  Boolean(ended_at && publication?.requested_at && ended_at > publication.requested_at);

function oncePublished(
  batch: Batch,
  { parts }: Publication,
  branch: string,
  { checkout, published = {} }: Circumstances,
): Step[] {
  const { id } = batch;
  if (hasRunSincePublished(batch))
    return [...toReview(batch), step.publish('The batch has run since, so publish again', id, published)];
  const again = step.publish('If the branch changes, publish again', id, published);
  const toUpdate = [...toSync(batch), again];

  const open = parts.flatMap((part) => (part.state === 'open' && part.url) || []);
  if (open.length > 0) {
    return [
      ...open.slice(0, PULL_REQUESTS_SHOWN).map((url) => ({ label: 'Merge the pull request', command: url })),
      step.status(`Track the ${counted(open.length, 'open pull request')}`, id),
      ...toUpdate,
    ];
  }
  const left = parts.filter(({ url, branch: name }) => !url && !checkout?.merged.includes(name));
  if (left.length === 0) return [step.report(id), again];
  // Parts that were pushed to a remote are not in the checkout. Together they equal the result branch.
  const local = left.find((part) => checkout?.unmerged.includes(part.branch));
  const [label, name] = local ? ['Merge the next part', local.branch] : ['Merge all the parts', branch];
  return [...toMerge(label, batch, name, checkout), ...toUpdate];
}

function toMerge(label: string, batch: Batch, branch: string, checkout: Checkout | undefined): Step[] {
  if (checkout) return [{ label, command: commandLine([...checkout.git, 'merge', branch]) }];
  const repo = batch.defaults?.repo ?? batch.repo;
  if (!repo) return [];
  return [{ label: `${label}, in a clone`, command: commandLine(['git', 'pull', '--no-rebase', repo, branch]) }];
}

/** An agent can correct every flag but `not_examined`. A subagent, or a job of a cancelled batch, cannot be sent back. */
function toSendBack({ id, parent_id, result }: Job, batch: Batch | undefined): Step[] {
  const flags = result?.flags?.filter(({ kind }) => kind !== 'not_examined') ?? [];
  return flags.length > 0 && !parent_id && batch?.state !== 'cancelled' ? [step.sendBack(id, flags)] : [];
}

export function nextStepsForJob(job: Job, batch: Batch | undefined, daemon?: DaemonState): Step[] {
  const { id, state, result } = job;
  const back = batch ? step.status('Go back to its batch', batch.id) : step.overview();
  switch (state) {
    case 'queued':
    case 'running':
      return [...toUnblock(daemon), step.followJob(id), ...(batch ? [back] : [])];
    case 'dead':
      return [step.logs(id), step.diff(id), retryJobStep(job, batch), step.skip(id)];
    case 'succeeded':
      return result?.commit ? [step.diff(id), ...toSendBack(job, batch), step.revert(id), back] : [step.logs(id), back];
    case 'skipped':
    case 'cancelled':
      return [back];
  }
}
