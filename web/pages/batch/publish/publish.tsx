import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { formatPublication, ownErrorOf } from '../../../../src/client/batch-wording.ts';
import { publishOptionsQuery } from '../../../api/queries.ts';
import type { Batch, Publication } from '../../../api/types.ts';
import { Badge } from '../../../ui/badge.tsx';
import { Card } from '../../../ui/card.tsx';
import { Empty, Load } from '../../../ui/load.tsx';
import { ErrorAlert, Warnings } from '../notices.tsx';
import { Base } from './base.tsx';
import { Parts } from './parts.tsx';
import { PublishForm } from './publish-form.tsx';

const BADGES = {
  running: { status: 'running' },
  done: { status: 'succeeded', text: 'Done' },
  failed: { status: 'dead', text: 'Failed' },
} as const;

/** Takes the result branch to its reviewers: sync it with its base, divide it into parts, and open pull requests. */
export function Publish({ batch }: { batch: Batch }) {
  const options = useQuery(publishOptionsQuery(batch.id));
  const { branch, publication } = batch;
  if (!branch)
    return (
      <Card>
        <Empty title="There is no branch to publish">
          The batch’s jobs have no repository, or each names a branch of its own.
        </Empty>
      </Card>
    );
  return (
    <>
      {publication && <Outcome batchId={batch.id} publication={publication} />}
      <Base batch={batch} branch={branch} />
      <Load query={options}>{(loaded) => <PublishForm batch={batch} {...loaded} />}</Load>
    </>
  );
}

function Outcome({ batchId, publication }: { batchId: string; publication: Publication }) {
  const { state, waiting_detail } = publication;
  // The button that starts a publication is far below this.
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (state === 'running') top.current?.scrollIntoView({ block: 'nearest' });
  }, [state]);

  return (
    <div ref={top}>
      <Card title={formatPublication(publication)} extra={<Badge {...BADGES[state]} />}>
        <ErrorAlert message={ownErrorOf(publication)} />
        <Warnings of={waiting_detail ? [waiting_detail] : []} />
        <Parts batchId={batchId} plan={publication} />
      </Card>
    </div>
  );
}
