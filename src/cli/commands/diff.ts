import { once } from 'node:events';
import type { Client } from '../../client/client.ts';
import { printable } from '../../client/format.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Batch, Job } from '../../jobs/job.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, print, printNote, toJson } from '../format/output.ts';

/** The reader sets the pace, and it may be a pager. */
const TIMEOUT_MS = 24 * 3_600_000;

export interface DiffOptions extends JsonOption {
  stat?: boolean;
}

/** `sluice diff ID`: prints a batch's whole change, or a job's changes as of its last checkpoint. */
export async function diff(client: Client, id: string, options: DiffOptions): Promise<void> {
  await printDiff(client, id, options);
  const steps = await fetchNextSteps(client, id);
  printSteps({ isData: true }, options.stat ? steps : without(steps, step.diff(id)));
}

async function printDiff(client: Client, id: string, { json, stat }: DiffOptions): Promise<void> {
  const path = pathOf(id);
  if (stat && !isBatchId(id))
    throw new SetupError(`--stat takes a batch. For a job, run \`sluice diff ${id} | git apply --stat\`.`);
  const url = `${path}/diff${stat ? '?stat=true' : ''}`;
  if (json) {
    const patch = await client<Buffer>('GET', url, undefined, { raw: true });
    return print(toJson({ [isBatchId(id) ? 'batch_id' : 'job_id']: id, diff: patch.toString() }));
  }

  const patch = await client<ReadableStream<Uint8Array>>('GET', url, undefined, {
    stream: true,
    timeoutMs: TIMEOUT_MS,
  });
  if ((await writeOut(patch).catch(explainCut)) === 0)
    printNote(`${id} is ${(await client<Job | Batch>('GET', path)).state}, and has changed no files.`);
}

/** Returns the number of bytes. Piped output is not sanitized, because `git apply` needs the exact bytes. */
async function writeOut(chunks: AsyncIterable<Uint8Array>): Promise<number> {
  const decoder = new TextDecoder();
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    const output = process.stdout.isTTY ? printable(decoder.decode(chunk, { stream: true })) : chunk;
    if (!process.stdout.write(output)) await once(process.stdout, 'drain');
  }
  return bytes;
}

function explainCut(): never {
  throw new SetupError('The diff was cut short. Try again, or check the daemon’s log.');
}
