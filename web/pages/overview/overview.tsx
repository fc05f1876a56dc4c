import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { sum } from '../../../src/jobs/collections.ts';
import { WAITS } from '../../../src/jobs/states.ts';
import { batchesQuery, jobsQuery, limitsQuery, overviewQuery } from '../../api/queries.ts';
import type { LimitsView, Overview } from '../../api/types.ts';
import { BatchTable } from '../../components/batch-table.tsx';
import { JobTable } from '../../components/job-table.tsx';
import { Spending } from '../../components/spending.tsx';
import { counted, whole } from '../../lib/format.ts';
import { STATUS_STYLES } from '../../lib/status-styles.ts';
import { Badge } from '../../ui/badge.tsx';
import { Card, Stat, Stats } from '../../ui/card.tsx';
import { Heading } from '../../ui/heading.tsx';
import { Empty, Load } from '../../ui/load.tsx';
import { Bars, Meter } from '../../ui/meter.tsx';
import { Attention } from './attention.tsx';
import { Clients } from './clients.tsx';
import { FleetActions } from './fleet-actions.tsx';
import { History } from './history.tsx';
import { Providers } from './providers.tsx';

const BATCHES_SHOWN = 5;
const JOBS_SHOWN = 12;

export function OverviewPage() {
  const overview = useQuery(overviewQuery);
  const limits = useQuery(limitsQuery);
  const batches = useQuery(batchesQuery({ limit: BATCHES_SHOWN }));
  const running = useQuery(jobsQuery({ state: 'running', limit: JOBS_SHOWN }));

  return (
    <>
      <Heading title="Overview" badge={limits.data?.paused && <Badge status="paused" />}>
        {limits.data && <FleetActions limits={limits.data} />}
      </Heading>
      <Attention hasProvider={Object.keys(limits.data?.providers ?? {}).length > 0} />
      <Load query={overview}>
        {(fleet) => <Load query={limits}>{(effective) => <Fleet overview={fleet} limits={effective} />}</Load>}
      </Load>
      <Card title="Latest batches" extra={batches.data?.next_cursor && <Link href="/batches">All batches</Link>}>
        <Load query={batches}>{({ items }) => <BatchTable batches={items} />}</Load>
      </Card>
      <History />
      <Clients keys={limits.data?.client_keys ?? []} />
      <Card
        title="Running now"
        extra={running.data?.next_cursor && <Link href="/jobs?state=running">All running jobs</Link>}
      >
        <Load query={running}>
          {({ items }) => (items.length > 0 ? <JobTable jobs={items} /> : <Empty title="Nothing is running" />)}
        </Load>
      </Card>
    </>
  );
}

function Fleet({ overview, limits }: { overview: Overview; limits: LimitsView }) {
  const { counts, workers, dead_letters, waiting } = overview;
  return (
    <>
      <Stats>
        <Running running={counts.running} cap={limits.max_concurrent} workers={workers} />
        <Stat name="Queued" value={whole(counts.queued)}>
          {whole(counts.succeeded)} succeeded
        </Stat>
        <Stat name="Dead letters" value={whole(dead_letters)}>
          {dead_letters > 0 ? <Link href="/dead-letters">Review them</Link> : 'None to review'}
        </Stat>
        <Spending
          {...limits.today}
          budget_usd={limits.daily_budget_usd}
          budget_tokens={limits.daily_budget_tokens}
          period="today"
        />
      </Stats>
      <div className="columns">
        <Waits waiting={waiting} />
        <Providers providers={limits.providers} />
      </div>
    </>
  );
}

function Running({ running, cap, workers }: { running: number; cap: number; workers: number }) {
  const isOverCap = running > cap;
  return (
    <Stat name="Running" value={whole(running)} unit={isOverCap ? 'jobs' : `of ${counted(cap, 'slot')}`}>
      <Meter total={cap} parts={[{ tone: isOverCap ? 'amber' : 'blue', value: running }]} />
      {isOverCap && (
        <p>The cap was lowered to {whole(cap)}. These jobs carry on, and no other starts until there is a free slot.</p>
      )}
      <p>{counted(workers, 'worker')}</p>
    </Stat>
  );
}

function Waits({ waiting }: Pick<Overview, 'waiting'>) {
  const total = sum(Object.values(waiting));
  const bars = WAITS.filter((wait) => waiting[wait] > 0).map((wait) => ({
    ...STATUS_STYLES[wait],
    value: waiting[wait],
    total,
    text: whole(waiting[wait]),
  }));
  return (
    <Card title="What jobs wait on">{total > 0 ? <Bars bars={bars} /> : <Empty title="Nothing is waiting" />}</Card>
  );
}
