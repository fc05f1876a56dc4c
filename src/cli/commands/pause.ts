import type { Client } from '../../client/client.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { Batch } from '../../jobs/job.ts';
import { answer } from '../format/output.ts';
import { type FollowOptions, follow, howToFollow } from './follow.ts';
import { setPaused } from './limits.ts';

/** `sluice pause [BATCH]` and `sluice resume [BATCH]`. With no batch they apply to the whole daemon. Gives the exit code. */
export async function pauseOrResume(
  client: Client,
  id: string | undefined,
  paused: boolean,
  options: FollowOptions,
): Promise<number> {
  if (id === undefined) {
    if (options.follow) throw new SetupError('--follow needs the id of a batch. `sluice status` lists them.');
    await setPaused(client, paused, options);
    return 0;
  }
  const path = pathOf(id);
  if (!isBatchId(id))
    throw new SetupError(`Only a batch or the whole daemon can pause. \`sluice status ${id}\` names this job's batch.`);

  const batch = await client<Batch>('PATCH', path, { paused });
  if (options.follow) return follow(client, batch, options);
  const words = paused ? `Paused ${id}. Go on with \`sluice resume ${id}\`.` : `Resumed ${id}. ${howToFollow(id)}`;
  answer(options, batch, batch.state === 'running' ? words : `${id} is ${batch.state}, so it has nothing to run.`);
  return 0;
}
