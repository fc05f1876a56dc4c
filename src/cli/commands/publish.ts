import { setTimeout as sleep } from 'node:timers/promises';
import { countParts } from '../../client/batch-wording.ts';
import { type Client } from '../../client/client.ts';
import { batchPathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step } from '../../client/next-steps/steps.ts';
import { retryingClient } from '../../client/retrying-client.ts';
import type { Batch } from '../../jobs/job.ts';
import type { Publication, PublicationPlan, PublishRequest } from '../../jobs/publication.ts';
import { describeParts, describePublication } from '../format/describe-publication.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printNote, printResult } from '../format/output.ts';
import { nameFlags } from '../options/name-flags.ts';

const POLL_MS = 300;
const FORGE_NOTE = 'This makes only branches. For pull requests, add --remote and --forge.';

export interface PublishOptions extends JsonOption, Omit<PublishRequest, 'split_by' | 'max_files'> {
  splitBy?: PublishRequest['split_by'];
  maxFiles?: number;
  dryRun?: boolean;
  detach?: boolean;
}

/** `sluice publish BATCH`. Returns the exit code, which is 1 if the publication has failed. */
export async function publish(client: Client, id: string, options: PublishOptions): Promise<number> {
  const { splitBy: split_by, maxFiles: max_files, squash, remote, forge, project, base, draft } = options;
  const request: PublishRequest = { split_by, max_files, squash, remote, forge, project, base, draft };
  const path = batchPathOf(id);

  if (options.dryRun) {
    const plan = await client<PublicationPlan>('POST', `${path}/publish?dry_run=true`, request).catch(nameFlags);
    printResult(
      options,
      plan,
      `Would publish ${countParts(plan)}:`,
      ...describeParts(plan),
      'Nothing was pushed.',
      ...(forge ? [] : [FORGE_NOTE]),
    );
    printSteps(options, [step.publish('Publish it', id, request)]);
    return 0;
  }

  const batch = await client<Batch>('POST', `${path}/publish`, request).catch(nameFlags);
  if (options.detach) {
    printResult(options, batch.publication, `Publishing ${id}.`);
    printSteps(options, await fetchNextSteps(client, batch));
    return 0;
  }
  const publication = await waitForEnd(retryingClient(client, printNote, undefined, true), path);
  printResult(options, publication, ...describePublication(publication));
  printSteps(options, await fetchNextSteps(client, id));
  return publication.state === 'done' ? 0 : 1;
}

/** Notes each pull request and each wait on standard error, because a forge's pace can make this take minutes. */
async function waitForEnd(client: Client, path: string): Promise<Publication> {
  const noted = new Set<string>();
  for (;;) {
    const { publication } = await client<Batch>('GET', path);
    if (publication && publication.state !== 'running') return publication;
    for (const note of [...(publication?.parts ?? []).map(({ url }) => url), publication?.waiting_detail]) {
      if (note && !noted.has(note)) printNote(note);
      if (note) noted.add(note);
    }
    await sleep(POLL_MS);
  }
}
