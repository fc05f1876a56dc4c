import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, listAll, type Page } from '../../client/client.ts';
import { oneLine } from '../../client/format.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import { formatWait, nameOf } from '../../client/summaries.ts';
import type { Api } from '../../jobs/conversation/conversation.ts';
import { type Entry, REVIEWER } from '../../jobs/conversation/transcript.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { FollowOptions } from '../follow.ts';
import { printSteps } from '../format/next-steps.ts';
import { print, printNote, toJson } from '../format/output.ts';

const POLL_MS = 500;
/** Kept small, because the last page has no next cursor and is fetched again on every poll. */
const PAGE_SIZE = 20;

/** How much of one job's transcript has been printed. */
interface Position {
  api: Api;
  cursor?: string;
  /** The number of entries after the cursor that have been printed. */
  shown: number;
  status?: string;
  /** Changes if the job ran between two polls, which means that its transcript must be fetched again. */
  fingerprint?: string;
}

/** `sluice logs [-f] ID`: prints the conversation of a job, or of each job in a batch. */
export async function logs(direct: Client, id: string, { follow, json }: FollowOptions): Promise<void> {
  const client = follow ? retryingClient(direct, printNote) : direct;
  const positions = new Map<string, Position>();
  const entries: object[] = [];
  let lastPrintedId = id;

  function show(job: Job, entry: Entry, api: Api): void {
    if (json && follow) return print(toJson({ job_id: job.id, ...entry }, 0));
    if (json) return void entries.push({ job_id: job.id, ...entry });
    if (lastPrintedId !== job.id) print(`==> ${nameOf(job)} <==`);
    lastPrintedId = job.id;
    if (entry.subagent === REVIEWER) print('[reviewer]');
    print(historyOf(entry.api ?? api).render(entry.messages), '');
  }

  for (;;) {
    // The state is read before the transcript, so that a job's final entries are never missed.
    const subject = await client<Job | Batch>('GET', pathOf(id));
    const jobs = isBatchId(id) ? await listAll<Job>(client, '/v1/jobs', { batch_id: id }) : [subject as Job];
    for (const job of jobs.filter(({ started_at }) => started_at !== null || !isBatchId(id))) {
      const position = positions.get(job.id) ?? { api: 'anthropic', shown: 0 };
      positions.set(job.id, position);
      const fingerprint = `${job.state} ${job.turns} ${job.ended_at}`;
      if (job.state === 'running' || fingerprint !== position.fingerprint) {
        for await (const entry of newEntries(client, job, position)) show(job, entry, position.api);
      }
      const status = describeStatus(job);
      if (status !== position.status && job.state !== 'running') printNote(`${nameOf(job)}: ${status}`);
      Object.assign(position, { fingerprint, status });
    }
    if (!follow || (subject.state !== 'queued' && subject.state !== 'running')) break;
    await sleep(POLL_MS);
  }
  if (json && !follow) print(toJson({ items: entries }));
  printSteps({ isData: true }, without(await fetchNextSteps(client, id), step.logs(id)));
}

async function* newEntries(client: Client, { id }: Job, position: Position): AsyncGenerator<Entry> {
  for (;;) {
    const after = position.cursor ? `&cursor=${position.cursor}` : '';
    const { items, next_cursor } = await client<Page<Entry>>(
      'GET',
      `/v1/jobs/${id}/transcript?limit=${PAGE_SIZE}${after}`,
    );
    for (const entry of items.slice(position.shown)) {
      if (entry.type === 'start' && !entry.subagent) position.api = entry.api;
      yield entry;
    }
    position.shown = next_cursor === null ? items.length : Math.max(0, position.shown - items.length);
    if (next_cursor === null) return;
    position.cursor = next_cursor;
  }
}

function describeStatus(job: Job): string {
  const { state, waiting_on, last_error } = job;
  if (waiting_on) return formatWait(job);
  return state === 'dead' && last_error ? `dead (${last_error.reason}): ${oneLine(last_error.message, 400)}` : state;
}
