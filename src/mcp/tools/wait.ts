import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { type Client, type Page, UnavailableError } from '../../client/client.ts';
import { step } from '../../client/next-steps/steps.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Batch } from '../../jobs/job.ts';
import { batchHeading } from '../describe.ts';
import { jobOrBatchId } from '../inputs.ts';
import { describeSteps } from '../next-steps.ts';
import { describeStatus, fetchStatusSummary, statusLine } from '../status-summary.ts';
import { CALL_SECONDS, defineTool, READ_ONLY, type ToolContext } from '../tool.ts';

/** Time reserved for the final status check and for writing the reply. */
const GRACE_SECONDS = 5;
const DEFAULT_SECONDS = CALL_SECONDS - GRACE_SECONDS;
const MAX_SECONDS = 3600;
const POLL_MS = 500;
/** Some clients keep a call open only while they receive progress notifications. */
const HEARTBEAT_MS = 10_000;
const BATCHES_LISTED = 15;

export const wait = defineTool({
  name: 'wait',
  description: `Waits until a batch or job ends or needs you, or until the timeout, and reports its status: counts, \
spend, what jobs wait on, why any died, and what to do next. A timeout is harmless: call it again. Without \`id\` it \
lists the latest batches.`,
  annotations: { title: 'Check or wait', ...READ_ONLY },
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
    id === undefined ? listBatches(context.client) : watch(id, timeout_seconds, context).catch(explainOutage),
});

async function watch(id: string, seconds: number, { client, signal, report }: ToolContext): Promise<string[]> {
  const call = retryingClient(client, report, signal);
  const endsAt = performance.now() + 1000 * seconds;
  let last = { status: '', at: 0 };
  for (;;) {
    const summary = await fetchStatusSummary(call, id);
    const now = performance.now();
    if (summary.stopped !== undefined || now >= endsAt) return describeStatus(call, summary);

    const status = statusLine(summary.item);
    if (status !== last.status || now - last.at >= HEARTBEAT_MS) {
      report(status);
      last = { status, at: now };
    }
    await sleep(Math.min(POLL_MS, endsAt - now), undefined, { signal });
  }
}

function explainOutage(error: unknown): never {
  if (!(error instanceof UnavailableError)) throw error;
  throw new SetupError(
    `${error.message}\nAccepted work is kept, and resumes when the daemon is back. Do not resubmit.`,
  );
}

async function listBatches(client: Client): Promise<string[]> {
  const { items, next_cursor } = await client<Page<Batch>>('GET', `/v1/batches?order=newest&limit=${BATCHES_LISTED}`);
  if (items.length === 0) return ['There are no batches. Start one with `submit`.'];
  return [
    'Newest first:',
    ...items.map(batchHeading),
    ...(next_cursor ? ['`sluice status --all` lists the older ones.'] : []),
    ...describeSteps(items.slice(0, 1).map(({ id }) => step.status('Look at the newest batch', id))),
  ];
}
