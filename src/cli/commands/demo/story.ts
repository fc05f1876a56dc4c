import { counted } from '../../../client/format.ts';
import type { FailureGroup } from '../../../jobs/failures.ts';
import type { Batch } from '../../../jobs/job.ts';
import type { PublishRequest } from '../../../jobs/publication.ts';
import { CANARY_JOBS, CORRECTION, correctedBatch, firstBatch } from './batch.ts';
import { injectFailures } from './failures.ts';
import { type BatchStatus, follow } from './follow.ts';
import type { Narrator } from './narrator.ts';
import type { DemoProvider } from './provider.ts';
import type { TempDaemon } from './temp-daemon.ts';
import type { WorkerTracker } from './worker-tracker.ts';

export interface StoryContext {
  repo: string;
  daemon: TempDaemon;
  provider: DemoProvider;
  workers: WorkerTracker;
  narrator: Narrator;
  signal: AbortSignal;
}

/** Takes the batch through the steps that a user would: a canary, a correction, the full run and publishing. */
export async function runStory(context: StoryContext): Promise<BatchStatus> {
  const id = await runCanary(context);
  await correctPrompt(context, id);
  await runToEnd(context, id);
  return publish(context, id);
}

const showUntil = ({ daemon, narrator, signal }: StoryContext, id: string, until: (batch: Batch) => boolean) =>
  follow(daemon, id, { until, onStatus: (status) => narrator.update(status), signal });

async function runCanary(context: StoryContext): Promise<string> {
  const { daemon, narrator, repo } = context;
  narrator.tell(`A canary runs ${CANARY_JOBS} jobs first, so that a bad prompt costs little.`);
  const { id } = await daemon.client<Batch>('POST', '/v1/batches', firstBatch(repo));
  const { batch } = await showUntil(context, id, ({ paused, state }) => paused || state !== 'running');

  const { succeeded, dead } = batch.counts;
  const { items: groups } = await daemon.client<{ items: FailureGroup[] }>('GET', `/v1/batches/${id}/failures`);
  narrator.tell(
    `The batch pauses: ${counted(succeeded, 'job')} landed, and ${dead} failed for ${counted(groups.length, 'cause')}.`,
    ...groups.flatMap(({ count, reason, summary }) => [
      `${counted(count, 'job')}, ${reason}, such as:`,
      `| ${summary}`,
    ]),
  );
  return id;
}

async function correctPrompt({ daemon, narrator, repo }: StoryContext, id: string): Promise<void> {
  const batch = await daemon.client<Batch>('PUT', `/v1/batches/${id}`, correctedBatch(repo));
  const { requeued = 0, changed = 0, kept = 0 } = batch.last_update ?? {};
  narrator.tell(
    'The batch is updated, with one more sentence in its prompt:',
    `| ${CORRECTION}`,
    `${counted(requeued, 'failed job')} run again, and ${changed} that were waiting get the new prompt.`,
    `The ${kept} that landed stay as they are.`,
  );
}

async function runToEnd(context: StoryContext, id: string): Promise<void> {
  const { narrator } = context;
  const ended = new AbortController();
  injectFailures({ ...context, signal: ended.signal }).catch((error) => {
    if (!ended.signal.aborted) narrator.print(`A failure could not be injected: ${String(error)}`);
  });
  try {
    await showUntil(context, id, ({ state }) => state !== 'running');
  } finally {
    ended.abort();
  }
}

/** With no `remote` and no `forge`, publishing only makes branches in the batch's own repository. */
async function publish({ daemon, signal }: StoryContext, id: string): Promise<BatchStatus> {
  await daemon.client('POST', `/v1/batches/${id}/publish`, { split_by: 'directory' } satisfies PublishRequest);
  return follow(daemon, id, { until: ({ publication }) => publication?.state !== 'running', signal });
}
