import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { formatCounts, formatResultCounts, sizeOf } from '../../../src/client/summaries.ts';
import { batchQuery } from '../../api/queries.ts';
import type { Batch } from '../../api/types.ts';
import { BatchMeter } from '../../components/batch-table.tsx';
import { Spending } from '../../components/spending.tsx';
import { batchName, counted, dateTime, label, oneLine, whole } from '../../lib/format.ts';
import { batchStatus } from '../../lib/status-styles.ts';
import { useChoice } from '../../lib/url.ts';
import { Badge } from '../../ui/badge.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Stat, Stats } from '../../ui/card.tsx';
import { Choices } from '../../ui/choices.tsx';
import { Heading } from '../../ui/heading.tsx';
import { Load } from '../../ui/load.tsx';
import { Text } from '../../ui/text.tsx';
import { Elapsed } from '../../ui/time.tsx';
import { BatchActions } from './batch-actions.tsx';
import { BatchReport } from './report.tsx';
import { Timeline } from './timeline.tsx';

export function BatchPage({ id }: { id: string }) {
  return <Load query={useQuery(batchQuery(id))}>{(batch) => <BatchView batch={batch} />}</Load>;
}

function BatchView({ batch }: { batch: Batch }) {
  const { id, branch, repo, counts, created_at, ended_at } = batch;
  const tab = useChoice('tab', ['report']);
  const place = repo && branch && ` · lands on ${branch} in ${repo}`;

  return (
    <>
      <Heading
        title={batchName(batch)}
        badge={<Badge status={batchStatus(batch)} />}
        subtitle={oneLine(id + (place || ''), 300)}
      >
        <BatchActions batch={batch} />
      </Heading>
      <BatchAlerts batch={batch} />
      <Stats>
        <Stat name="Succeeded" value={whole(counts.succeeded)} unit={`of ${counted(sizeOf(batch), 'job')}`}>
          <BatchMeter batch={batch} />
          <p className="clipped" title={formatCounts(batch)}>
            {whole(counts.running)} running, {whole(counts.queued)} queued
          </p>
          {counts.succeeded > 0 && <p>{formatResultCounts(batch.result_counts)}</p>}
        </Stat>
        <Stat name="Time" value={<Elapsed from={created_at} to={ended_at} />}>
          Since {dateTime(created_at)}
        </Stat>
        <Spending {...batch} />
      </Stats>
      <Choices label="View" param="tab" chosen={tab} options={{ '': 'Timeline', report: 'Report' }} />
      {tab === 'report' ? <BatchReport batch={batch} /> : <Timeline batch={batch} />}
    </>
  );
}

const BatchAlerts = ({ batch: { id, state, pause_reason, waiting_detail, counts, last_error } }: { batch: Batch }) => (
  <>
    {state === 'running' && pause_reason && <Callout tone="amber">{pause_reason}</Callout>}
    {waiting_detail && <Callout tone="amber">{waiting_detail}</Callout>}
    {(counts.dead > 0 || last_error) && (
      <Callout tone="red">
        <p className="row spread">
          <strong>
            {last_error ? `Last error: ${label(last_error.reason)}` : `${counted(counts.dead, 'job')} died`}
          </strong>
          {counts.dead > 0 && (
            <Link href={`/dead-letters?batch_id=${id}`}>See {counted(counts.dead, 'dead letter')}</Link>
          )}
        </p>
        {last_error && <Text text={last_error.message} mono />}
      </Callout>
    )}
  </>
);
