import './failures.css';
import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { Link } from 'wouter';
import { REMEDIES } from '../../../../src/jobs/remedies.ts';
import { failuresQuery } from '../../../api/queries.ts';
import type { Batch, FailureGroup } from '../../../api/types.ts';
import { RetryAction } from '../../../components/retry/retry-action.tsx';
import { counted, label, whole } from '../../../lib/format.ts';
import { useParam } from '../../../lib/url.ts';
import { Card } from '../../../ui/card.tsx';
import { Empty, Load } from '../../../ui/load.tsx';
import { Message, Text } from '../../../ui/text.tsx';
import { JobLinks } from '../job-links.tsx';
import { correctionUrl } from '../links.ts';
import { Correction } from './correction.tsx';
import { draftOf } from './draft.ts';

const GROUPS_PER_PAGE = 20;

/** The batch's dead jobs by cause, beside the editor for its prompt. */
export function Failures({ batch }: { batch: Batch }) {
  const query = useQuery(failuresQuery(batch));
  const canCorrect = batch.state !== 'cancelled';
  const isEditing = useParam('edit') === 'prompt' && canCorrect;
  const groups = query.data?.items ?? [];

  return (
    <div className="panes">
      {isEditing && <Correction batch={batch} deadKeys={groups.flatMap(({ job_keys }) => job_keys)} />}
      <div className="stack">
        {!isEditing && (
          <div className="row spread">
            <p className="muted">
              {groups.length > 0 && (
                <>
                  <Link href={`/dead-letters?batch_id=${batch.id}`}>{counted(batch.counts.dead, 'dead job')}</Link>,
                  with {counted(groups.length, 'cause')}. Their work is kept.
                </>
              )}
            </p>
            {canCorrect && (
              <Link className="button" href={correctionUrl(batch)} replace>
                {draftOf(batch.id).size > 0 ? 'Continue the correction' : 'Correct the prompt'}
              </Link>
            )}
          </div>
        )}
        <Load query={query}>{({ items }) => <Groups batch={batch} groups={items} />}</Load>
      </div>
    </div>
  );
}

function Groups({ batch, groups }: { batch: Batch; groups: FailureGroup[] }) {
  const [shown, setShown] = useState(GROUPS_PER_PAGE);
  if (groups.length === 0)
    return (
      <Card>
        <Empty title="No job is dead" />
      </Card>
    );
  return (
    <>
      {groups.slice(0, shown).map((group) => (
        <Group key={group.cause} batch={batch} group={group} />
      ))}
      {groups.length > shown && (
        <button type="button" onClick={() => setShown(shown + GROUPS_PER_PAGE)}>
          Show more of the {whole(groups.length)} causes
        </button>
      )}
    </>
  );
}

function Group({ batch, group }: { batch: Batch; group: FailureGroup }) {
  const { cause, reason, count, sample, job_ids, job_keys } = group;
  const retry = batch.state !== 'cancelled' && (
    <RetryAction
      label={`Retry ${whole(count)}`}
      subject={counted(count, 'job')}
      selector={{ batch_id: batch.id, cause }}
    />
  );
  return (
    <Card title={`${label(reason)}: ${counted(count, 'job')}`} extra={retry}>
      <div className="sample">
        <Text text={sample} mono />
      </div>
      <JobLinks ids={job_ids} keys={job_keys} />
      <p className="muted small">
        <Message text={REMEDIES[reason].hint} />
      </p>
    </Card>
  );
}
