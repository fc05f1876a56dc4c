import type { Client } from '../../client/client.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step } from '../../client/next-steps/steps.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Batch } from '../../jobs/job.ts';
import type { LimitsView } from '../../reports/limits.ts';
import { type FollowOptions, follow } from '../follow.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

/** `sluice pause [BATCH]` and `sluice resume [BATCH]`. With no batch, they apply to the daemon. Returns the exit code. */
export async function pauseOrResume(
  client: Client,
  id: string | undefined,
  paused: boolean,
  options: FollowOptions,
): Promise<number> {
  if (id === undefined) {
    if (options.follow) throw new SetupError('--follow needs the id of a batch. `sluice status` lists them.');
    await setDaemonPaused(client, paused, options);
    return 0;
  }
  const path = pathOf(id);
  if (!isBatchId(id))
    throw new SetupError(
      `Only a batch or the whole daemon can be paused. \`sluice status ${id}\` names this job's batch.`,
    );

  const batch = await client<Batch>('PATCH', path, { paused });
  if (options.follow) return follow(client, batch, options);
  const message = `${paused ? 'Paused' : 'Resumed'} ${id}.`;
  printResult(
    options,
    batch,
    batch.state === 'running' ? message : `${id} is ${batch.state}, so it has nothing to run.`,
  );
  printSteps(options, await fetchNextSteps(client, batch));
  return 0;
}

async function setDaemonPaused(client: Client, paused: boolean, options: JsonOption): Promise<void> {
  const view = await client<LimitsView>('PATCH', '/v1/limits', { paused });
  const message = paused
    ? `Paused. No new model call starts, and running jobs (${view.running}) stop after their turn.`
    : 'Resumed. Any parked provider is being tried again.';
  printResult(options, view, message);
  printSteps(options, [paused ? step.resumeDaemon() : step.overview()]);
}
