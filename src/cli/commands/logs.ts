import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, listAll, type Page } from '../../client/client.ts';
import { oneLine } from '../../client/format.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import { formatWait, nameOf } from '../../client/summaries.ts';
import type { Api } from '../../jobs/conversation.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import type { Entry } from '../../jobs/transcript.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import { note, print, toJson } from '../format/output.ts';
import type { FollowOptions } from './follow.ts';

const POLL_MS = 500;
/** The last page has no cursor after it, so it is read again at each poll. */
const PAGE_SIZE = 20;

/** How much of one job has been shown. */
interface Place {
  api: Api;
  cursor?: string;
  /** Entries after the cursor. */
  shown: number;
  standing?: string;
  /** Changes whenever a job that is not running has been worked on. */
  mark?: string;
}

/** `sluice logs [-f] ID`: the conversation of a job, or those of a batch's jobs. */
export async function logs(direct: Client, id: string, { follow, json }: FollowOptions): Promise<void> {
  const client = follow ? retryingClient(direct, note) : direct;
  const places = new Map<string, Place>();
  const entries: object[] = [];
  let speaker = id;

  function show(job: Job, entry: Entry, api: Api): void {
    if (json && follow) return print(toJson({ job_id: job.id, ...entry }, 0));
    if (json) return void entries.push({ job_id: job.id, ...entry });
    if (speaker !== job.id) print(`==> ${nameOf(job)} <==`);
    speaker = job.id;
    print(historyOf(api).render(entry.messages), '');
  }

  for (;;) {
    // The state is read before the transcript, so that a job's last words are never missed.
    const subject = await client<Job | Batch>('GET', pathOf(id));
    const jobs = isBatchId(id) ? await listAll<Job>(client, '/v1/jobs', { batch_id: id }) : [subject as Job];
    for (const job of jobs.filter(({ started_at }) => started_at !== null || !isBatchId(id))) {
      const place = places.get(job.id) ?? { api: 'anthropic', shown: 0 };
      places.set(job.id, place);
      const mark = `${job.state} ${job.turns} ${job.ended_at}`;
      if (job.state === 'running' || mark !== place.mark) {
        for await (const entry of unread(client, job, place)) show(job, entry, place.api);
      }
      const standing = standingOf(job);
      if (standing !== place.standing && job.state !== 'running') note(`${nameOf(job)}: ${standing}`);
      Object.assign(place, { mark, standing });
    }
    if (!follow || (subject.state !== 'queued' && subject.state !== 'running')) break;
    await sleep(POLL_MS);
  }
  if (json && !follow) print(toJson({ items: entries }));
}

async function* unread(client: Client, { id }: Job, place: Place): AsyncGenerator<Entry> {
  for (;;) {
    const after = place.cursor ? `&cursor=${place.cursor}` : '';
    const { items, next_cursor } = await client<Page<Entry>>(
      'GET',
      `/v1/jobs/${id}/transcript?limit=${PAGE_SIZE}${after}`,
    );
    for (const entry of items.slice(place.shown)) {
      if (entry.type === 'start') place.api = entry.api;
      yield entry;
    }
    place.shown = next_cursor === null ? items.length : Math.max(0, place.shown - items.length);
    if (next_cursor === null) return;
    place.cursor = next_cursor;
  }
}

function standingOf(job: Job): string {
  const { state, waiting_on, last_error } = job;
  if (waiting_on) return formatWait(job);
  return state === 'dead' && last_error ? `dead (${last_error.reason}): ${oneLine(last_error.message, 400)}` : state;
}
