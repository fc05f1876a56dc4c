import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { type Client, type Page, UnavailableError } from '../../client/client.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Batch } from '../../jobs/job.ts';
import { headingOf } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { describeStatus, gistOf, statusSummaryOf } from '../status-summary.ts';
import { CALL_SECONDS, defineTool, READS, type ToolContext } from '../tool.ts';

/** For the last look, and for putting it into words. */
const GRACE_SECONDS = 5;
const DEFAULT_SECONDS = CALL_SECONDS - GRACE_SECONDS;
const MAX_SECONDS = 3600;
const POLL_MS = 500;
/** Some clients keep a call open only while they hear from it. */
const SILENCE_MS = 10_000;
const BATCHES_LISTED = 15;

export const wait = defineTool({
  name: 'wait',
  description: `Waits until a batch or job ends or needs you, or until the timeout, and says where it stands: counts, \
spend, what jobs wait on, why any died, and what to do next. A timeout harms nothing: call it again. Without \`id\` it \
lists the latest batches.`,
  annotations: { title: 'Check or wait', ...READS },
  input: z.strictObject({
    id: jobOrBatchId.optional(),
    timeout_seconds: z
      .number()
      .min(0)
      .max(MAX_SECONDS)
      .default(DEFAULT_SECONDS)
      .describe(`0 only checks. Up to ${MAX_SECONDS}, if your client lets a tool run for more than a minute`),
  }),
  seconds: ({ timeout_seconds }) => Math.max(CALL_SECONDS, timeout_seconds + GRACE_SECONDS),
  run: ({ id, timeout_seconds }, context) =>
    id === undefined ? listBatches(context.client) : watch(id, timeout_seconds, context).catch(reassure),
});

async function watch(id: string, seconds: number, { client, signal, report }: ToolContext): Promise<string[]> {
  const call = retryingClient(client, report, signal);
  const endsAt = performance.now() + 1000 * seconds;
  let last = { gist: '', at: 0 };
  for (;;) {
    const standing = await statusSummaryOf(call, id);
    const now = performance.now();
    if (standing.next !== undefined || now >= endsAt) return describeStatus(call, standing);

    const gist = gistOf(standing.item);
    if (gist !== last.gist || now - last.at >= SILENCE_MS) {
      report(gist);
      last = { gist, at: now };
    }
    await sleep(Math.min(POLL_MS, endsAt - now), undefined, { signal });
  }
}

function reassure(error: unknown): never {
  if (!(error instanceof UnavailableError)) throw error;
  throw new SetupError(
    `${error.message}\nAccepted work is kept, and goes on when the daemon is back. Do not resubmit.`,
  );
}

async function listBatches(client: Client): Promise<string[]> {
  const { items, next_cursor } = await client<Page<Batch>>('GET', `/v1/batches?order=newest&limit=${BATCHES_LISTED}`);
  if (items.length === 0) return ['There are no batches.'];
  return [
    'Newest first:',
    ...items.map(headingOf),
    ...(next_cursor ? ['`sluice status --all` lists the older ones.'] : []),
  ];
}
