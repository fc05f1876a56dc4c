import type { Client } from '../../client/client.ts';
import { batchPathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { toSync } from '../../client/next-steps/next-steps.ts';
import type { Batch } from '../../jobs/job.ts';
import { EXIT, follow } from '../follow.ts';
import { describeBase } from '../format/describe-base.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printNote, printResult } from '../format/output.ts';

export interface SyncOptions extends JsonOption {
  dryRun?: boolean;
  detach?: boolean;
}

/** `sluice sync BATCH`. Returns the exit code, which is the batch's if the command has waited for it. */
export async function sync(client: Client, id: string, options: SyncOptions): Promise<number> {
  const batch = await client<Batch>('POST', `${batchPathOf(id)}/sync${options.dryRun ? '?dry_run=true' : ''}`, {});
  const { branch, base_status } = batch;
  if (options.dryRun || !batch.sync || (batch.sync.state === 'done' && base_status?.behind === 0)) {
    const summary = `${branch} ${base_status?.behind ? 'is behind its base' : 'has every commit of its base'}.`;
    printResult(options, batch, summary, ...describeBase(batch));
    const steps = toSync(batch);
    printSteps(options, steps.length > 0 ? steps : await fetchNextSteps(client, batch));
    return EXIT.succeeded;
  }
  const started = `Merging the base into ${branch}.`;
  if (options.detach) {
    printResult(options, batch, started);
    printSteps(options, await fetchNextSteps(client, batch));
    return EXIT.succeeded;
  }
  printNote(started);
  return follow(client, batch, options);
}
