import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { batchPath, call } from '../../../api/http.ts';
import { baseStatusQuery } from '../../../api/queries.ts';
import type { BaseStatus, Batch, Sync } from '../../../api/types.ts';
import { counted, oneLine } from '../../../lib/format.ts';
import { Action } from '../../../ui/action.tsx';
import { Callout } from '../../../ui/callout.tsx';
import { Card } from '../../../ui/card.tsx';
import { Load } from '../../../ui/load.tsx';
import { correctionUrl, failuresUrl } from '../links.ts';
import { ErrorAlert, Warnings } from '../notices.tsx';

const PATHS_SHOWN = 5;

const PROGRESS: Partial<Record<Sync['state'], string>> = {
  running: 'The base is being merged into the branch.',
  resolving: 'The merge has conflicts, and agents are resolving them. The branch stays as it is until they have.',
};

/** How far the base has moved, and the sync that follows it. */
export function Base({ batch, branch }: { batch: Batch; branch: string }) {
  const { id, state, sync, counts } = batch;
  const query = useQuery({ ...baseStatusQuery(batch), placeholderData: keepPreviousData });
  const progress = sync && PROGRESS[sync.state];
  const isDue = query.data?.behind || sync?.state === 'failed';
  const canSync = isDue && !progress && !query.data?.is_rewritten && state !== 'cancelled';

  return (
    <Card title="Base" extra={canSync && <SyncAction batch={batch} branch={branch} />}>
      {progress ? (
        <p className="dot" data-tone="blue" role="status">
          {progress}{' '}
          {sync.state === 'resolving' && <Link href={`/jobs?batch_id=${id}&state=running`}>See the running jobs</Link>}
        </p>
      ) : (
        <Load query={query}>{(status) => status && <Distance batch={batch} status={status} />}</Load>
      )}
      {sync?.state === 'done' && batch.verifying && (
        <p className="dot" data-tone="blue" role="status">
          <code>final_verify</code> is running on the merged branch.
        </p>
      )}
      <ErrorAlert message={sync?.state === 'failed' ? `The sync failed. ${sync.error ?? ''}` : null} />
      {sync?.state === 'failed' && counts.dead > 0 && <Link href={failuresUrl(batch)}>See the dead jobs</Link>}
    </Card>
  );
}

function Distance({ batch, status }: { batch: Batch; status: BaseStatus }) {
  const { behind, is_rewritten, new_path_count: count, new_paths } = status;
  const sample = new_paths.slice(0, PATHS_SHOWN).map((path) => oneLine(path, 200));
  if (count > sample.length) sample.push('…');
  const warnings = [
    is_rewritten &&
      'The base was rewritten, or HEAD is another branch, so it cannot be merged. Check out the batch’s base, or rebase the branch yourself.',
    behind > 0 && batch.state === 'cancelled' && 'The batch is cancelled, so merge the base into the branch yourself.',
  ];
  return (
    <>
      <p className="dot" data-tone={behind > 0 ? 'amber' : 'green'}>
        {behind > 0
          ? `The base has ${counted(behind, 'new commit')} that the branch lacks.`
          : 'The branch has every commit of its base.'}
      </p>
      <Warnings of={warnings.filter((warning) => warning !== false)} />
      {count > 0 && batch.state !== 'cancelled' && (
        <Callout tone="amber">
          <code>for_each</code> would now select {counted(count, 'more path')}: {sample.join(', ')}.{' '}
          {behind > 0 ? (
            'After the sync, an update adds their jobs.'
          ) : (
            <Link href={correctionUrl(batch)}>Preview an update that adds their jobs.</Link>
          )}
        </Callout>
      )}
    </>
  );
}

function SyncAction({ batch: { id, final_verify }, branch }: { batch: Batch; branch: string }) {
  const sync = () => call('POST', `${batchPath(id)}/sync`).then(() => 'Started the sync');
  return (
    <Action label="Sync" question="Merge the base into the result branch?" run={sync}>
      <p>
        This pushes a merge commit to <code>{oneLine(branch, 300)}</code> in the batch’s repository
        {final_verify && (
          <>
            , and runs <code>final_verify</code> again
          </>
        )}
        . A conflict goes back to the job that changed the file, and its model calls are billed.
      </p>
    </Action>
  );
}
