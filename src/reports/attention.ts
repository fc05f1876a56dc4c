import type { Config } from '../config/config.ts';
import { createCalendar } from '../gate/calendar.ts';
import type { AttentionItem } from '../jobs/attention.ts';
import { isId } from '../jobs/ids.ts';
import type { Batch } from '../jobs/job.ts';
import type { ReceiverStatus } from '../jobs/notifications.ts';
import type { Schedule } from '../jobs/schedule.ts';
import type { PoolState } from '../store/gate/calls.ts';
import type { MetricsSnapshot } from '../store/jobs/maintenance.ts';
import type { Store } from '../store/store.ts';

export const MAX_BATCHES = 20;
const MAX_CAUSES_PER_WAIT = 3;
const MAX_NAME_LENGTH = 80;
/** Shorter pauses are part of normal pacing. lua/lib/gate/adaptive-rate.lua has the same figure. */
const MAX_ROUTINE_PAUSE_MS = 30_000;

const WAIT_CAUSES = {
  quota: 'a quota',
  provider: 'a provider',
  budget: 'a budget',
  repository: 'a git repository that cannot be reached',
};
type LongWait = keyof typeof WAIT_CAUSES;

const shortened = (name: string): string =>
  name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH).toWellFormed()}…` : name;

const jobsThat = (count: number, one: string, many: string): string =>
  count === 1 ? `1 job ${one}` : `${count.toLocaleString('en')} jobs ${many}`;

function* fleetItems({ workers, jobs }: MetricsSnapshot, isPaused: boolean): Generator<AttentionItem> {
  if (workers === 0 && jobs.queued + jobs.running > 0)
    yield { kind: 'no_worker', title: 'No worker is up', detail: 'Nothing can run. Start one with `sluice worker`.' };
  if (isPaused)
    yield {
      kind: 'fleet_paused',
      title: 'All jobs are paused',
      detail: 'They keep their turns and files until you resume.',
    };
}

function* poolItems({ provider, model, parked, resume_at = 0 }: PoolState): Generator<AttentionItem> {
  if (parked && model === undefined)
    yield {
      kind: 'provider_parked',
      title: `The provider ${provider} is parked${parked.on === 'quota' ? ', because its quota has run out' : ''}`,
      detail: parked.detail,
      retry_at: new Date(parked.probe_at).toISOString(),
      provider,
    };
  if (resume_at > Date.now() + MAX_ROUTINE_PAUSE_MS)
    yield {
      kind: 'model_throttled',
      title: `The provider ${provider} has asked for a long pause in calls to ${shortened(model ?? '')}`,
      retry_at: new Date(resume_at).toISOString(),
      provider,
    };
}

async function waitItems(store: Store, wait: LongWait, count: number): Promise<AttentionItem[]> {
  const jobs = count > 0 ? await store.stoppedWork.jobsByCause(wait, MAX_CAUSES_PER_WAIT) : [];
  // Jobs are counted by wait, so the number for each of several causes is unknown.
  const subject = jobs.length === 1 ? jobsThat(count, 'waits', 'wait') : 'Jobs wait';
  return jobs.map(({ id, batch_id, waiting_detail, wake_at }) => ({
    kind: `waiting_on_${wait}`,
    title: `${subject} for ${WAIT_CAUSES[wait]}`,
    detail: waiting_detail ?? undefined,
    retry_at: wake_at ?? undefined,
    batch_id: batch_id ?? undefined,
    job_id: isId('job', id) ? id : undefined,
  }));
}

function* batchItems(batch: Batch): Generator<AttentionItem> {
  const { id: batch_id, name, state, paused, pause_reason, waiting_detail, counts, last_error, publication } = batch;
  const subject = `The batch ${name === null ? batch_id : `“${shortened(name)}”`}`;
  if (state === 'running' && paused)
    yield { kind: 'batch_paused', title: `${subject} is paused`, detail: pause_reason ?? undefined, batch_id };
  if (waiting_detail)
    yield { kind: 'batch_waiting', title: `${subject} cannot end yet`, detail: waiting_detail, batch_id };
  if (state === 'incomplete') {
    const detail = counts.dead > 0 ? `${jobsThat(counts.dead, 'is', 'are')} dead.` : last_error?.message;
    yield { kind: 'batch_incomplete', title: `${subject} has ended incomplete`, detail, batch_id };
  }
  if (publication?.state === 'failed') {
    const detail = publication.error ?? undefined;
    yield { kind: 'publication_failed', title: `${subject} could not be published`, detail, batch_id };
  }
}

function* moreBatchesItems(count: number): Generator<AttentionItem> {
  const subject = count === 1 ? '1 older batch has' : `${count.toLocaleString('en')} older batches have`;
  if (count > 0) yield { kind: 'more_batches', title: `${subject} also stopped` };
}

function* deadLetterItems({ dead_letters: { size } }: MetricsSnapshot): Generator<AttentionItem> {
  if (size > 0) yield { kind: 'dead_letters', title: `${jobsThat(size, 'is', 'are')} dead` };
}

function* scheduleItems({ name, last_run, missed_at, next_run_at: retry_at }: Schedule): Generator<AttentionItem> {
  if (missed_at && missed_at > (last_run?.at ?? '')) {
    const detail = 'No daemon was running during its window.';
    yield { kind: 'schedule_missed', title: `The schedule ${name} missed its last run`, detail, retry_at };
  } else if (last_run?.error) {
    const detail = last_run.error;
    yield { kind: 'schedule_failed', title: `The schedule ${name} had an error in its last run`, detail, retry_at };
  }
}

function* receiverItems({ name, failure }: ReceiverStatus): Generator<AttentionItem> {
  if (failure)
    yield {
      kind: 'receiver_failing',
      title: `Notifications do not reach ${name}`,
      detail: failure.message,
      retry_at: failure.retry_at ?? undefined,
    };
}

/** Lists everything that holds up work or waits for a person. What stops the most work comes first. */
export async function readAttention(store: Store, config: Config): Promise<AttentionItem[]> {
  const [snapshot, limits, pools, batches, schedules, receivers] = await Promise.all([
    store.maintenance.readMetrics(createCalendar(config.timezone).dayAt(Date.now())),
    store.limits.read(),
    store.calls.pools(),
    store.stoppedWork.batches(MAX_BATCHES),
    store.schedules.list(),
    Promise.all(config.receivers.map(({ name }) => store.notifications.status(name))),
  ]);
  // A parked provider's own item explains the jobs that wait for it.
  const waits = (Object.keys(WAIT_CAUSES) as LongWait[]).filter(
    (wait) => !pools.some(({ parked }) => parked?.on === wait),
  );
  const groups = [
    fleetItems(snapshot, limits?.inForce.paused ?? false),
    ...pools.map(poolItems),
    ...(await Promise.all(waits.map((wait) => waitItems(store, wait, snapshot.waiting[wait])))),
    ...batches.newest.map(batchItems),
    moreBatchesItems(batches.total - MAX_BATCHES),
    deadLetterItems(snapshot),
    ...schedules.map(({ view }) => scheduleItems(view)),
    ...receivers.map(receiverItems),
  ];
  return groups.flatMap((items) => [...items]);
}
