import './batch.css';
import { useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { formatResultCounts, sizeOf } from '../../../src/client/summaries.ts';
import { batchQuery } from '../../api/queries.ts';
import type { Batch } from '../../api/types.ts';
import { BatchMeter } from '../../components/batch-table.tsx';
import { Spending } from '../../components/spending.tsx';
import { batchName, counted, dateTime, oneLine, whole } from '../../lib/format.ts';
import { batchStatus } from '../../lib/status-styles.ts';
import { useChoice } from '../../lib/url.ts';
import { Badge } from '../../ui/badge.tsx';
import { Stat, Stats } from '../../ui/card.tsx';
import { Choices } from '../../ui/choices.tsx';
import { Heading } from '../../ui/heading.tsx';
import { Load } from '../../ui/load.tsx';
import { Elapsed } from '../../ui/time.tsx';
import { BatchAlerts } from './alerts.tsx';
import { BatchActions } from './batch-actions.tsx';
import { Failures } from './failures/failures.tsx';
import { reviewUrl } from './links.ts';
import { NextStep } from './next-step.tsx';
import { Publish } from './publish/publish.tsx';
import { BatchReport } from './report.tsx';
import { Timeline } from './timeline.tsx';

const TABS = { failures: Failures, report: BatchReport, publish: Publish };
/** As a share of the window's height. */
const MAX_TABS_POSITION = 0.8;
const PUBLICATION_POLL_MS = { running: 1000, open: 10_000 };

/** No event tells of a part that was pushed, or of a pull request that was merged. */
function pollIntervalOf({ publication }: Partial<Batch> = {}): number | false {
  if (publication?.state === 'running') return PUBLICATION_POLL_MS.running;
  return publication?.parts.some(({ state }) => state === 'open') ? PUBLICATION_POLL_MS.open : false;
}

/** Such as `2 running, 3 dead`. */
const otherCountsOf = ({ counts }: Batch): string =>
  Object.entries(counts)
    .filter(([state, count]) => state !== 'succeeded' && count > 0)
    .map(([state, count]) => `${whole(count)} ${state}`)
    .join(', ');

export function BatchPage({ id }: { id: string }) {
  const query = useQuery({ ...batchQuery(id), refetchInterval: ({ state }) => pollIntervalOf(state.data) });
  return <Load query={query}>{(batch) => <BatchView key={id} batch={batch} />}</Load>;
}

function BatchView({ batch }: { batch: Batch }) {
  const { id, branch, repo, counts, created_at, ended_at } = batch;
  const tab = useChoice('tab', ['failures', 'report', 'publish']);
  const Tab = tab ? TABS[tab] : Timeline;
  // On a phone, a link above the figures opens a tab that is out of view.
  const tabs = useRef<HTMLDivElement>(null);
  const shownTab = useRef(tab);
  useEffect(() => {
    const top = tabs.current?.getBoundingClientRect().top ?? 0;
    if (tab !== shownTab.current && top > innerHeight * MAX_TABS_POSITION) tabs.current?.scrollIntoView();
    shownTab.current = tab;
  }, [tab]);
  const place = repo && branch && ` · lands on ${branch} in ${repo}`;

  return (
    <>
      <Heading
        title={batchName(batch)}
        badge={<Badge status={batchStatus(batch)} />}
        subtitle={oneLine(id + (place || ''), 300)}
      >
        <BatchActions batch={batch} />
        {counts.succeeded + counts.dead > 0 && (
          <Link className={counts.succeeded > 0 ? 'button primary' : 'button'} href={reviewUrl(batch)}>
            Review results
          </Link>
        )}
      </Heading>
      <BatchAlerts batch={batch} />
      <NextStep batch={batch} />
      <Stats>
        <Stat name="Succeeded" value={whole(counts.succeeded)} unit={`of ${counted(sizeOf(batch), 'job')}`}>
          <BatchMeter batch={batch} />
          {counts.succeeded < sizeOf(batch) && <p>{otherCountsOf(batch)}</p>}
          {counts.succeeded > 0 && <p>{formatResultCounts(batch.result_counts)}</p>}
        </Stat>
        <Stat name="Time" value={<Elapsed from={created_at} to={ended_at} />}>
          Since {dateTime(created_at)}
        </Stat>
        <Spending {...batch} />
      </Stats>
      <div ref={tabs}>
        <Choices
          label="View"
          param="tab"
          chosen={tab}
          options={{
            '': 'Timeline',
            failures: counts.dead > 0 ? `Failures ${whole(counts.dead)}` : 'Failures',
            report: 'Report',
            publish: 'Publish',
          }}
        />
      </div>
      <Tab batch={batch} />
    </>
  );
}
