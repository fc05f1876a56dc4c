import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { type SavingRow, savingRows } from '../../../src/client/batch-wording.ts';
import { sizeOf } from '../../../src/client/summaries.ts';
import { sum } from '../../../src/jobs/collections.ts';
import { batchPath, download } from '../../api/http.ts';
import { reportQuery } from '../../api/queries.ts';
import type { Activity, Batch, Report, Usage } from '../../api/types.ts';
import { compact, counted, duration, formatCost, label, oneLine, percent, whole } from '../../lib/format.ts';
import { STATUS_STYLES, type Status } from '../../lib/status-styles.ts';
import { Action } from '../../ui/action.tsx';
import { Badge } from '../../ui/badge.tsx';
import { Card, Facts, Stat, Stats } from '../../ui/card.tsx';
import { Empty, Load } from '../../ui/load.tsx';
import { Bars } from '../../ui/meter.tsx';
import { Name } from '../../ui/name.tsx';
import { type Column, Table } from '../../ui/table.tsx';

/** Maps each kind of wait to its timeline status, so that the colours match. Other activities count as running. */
const WAITS: Partial<Record<Activity, Status>> = {
  slots: 'slot',
  quota: 'quota',
  rate_limits: 'rate_limit',
  provider: 'provider',
  repository: 'repository',
  budget: 'budget',
  scopes: 'scope',
  dependencies: 'dependency',
  subagents: 'children',
  backoff: 'backoff',
  schedule: 'schedule',
  paused: 'paused',
};

const USAGE: Column<{ usage: Usage }>[] = [
  ...(['input', 'cache_read', 'cache_write', 'output'] as const).map(
    (kind): Column<{ usage: Usage }> => ({
      name: label(kind),
      kind: 'number',
      cell: ({ usage }) => compact(usage[`${kind}_tokens`]),
    }),
  ),
  { name: 'Cost', kind: 'number', cell: ({ usage }) => formatCost(usage, 'unknown') },
];

const BY_JOB: Column<Report['by_job'][number]>[] = [
  {
    name: 'Job',
    kind: 'wide',
    cell: ({ id, key }) => (
      <Link href={`/jobs/${id}`}>
        <Name text={oneLine(key ?? id, 300)} />
      </Link>
    ),
  },
  { name: 'State', cell: ({ state }) => <Badge status={state} /> },
  { name: 'Turns', kind: 'number', cell: ({ turns }) => turns },
  { name: 'Ran', kind: 'number', cell: ({ running_seconds }) => duration(running_seconds * 1000) },
  ...USAGE,
];

export function BatchReport({ batch }: { batch: Batch }) {
  const query = useQuery(reportQuery(batch.id, sizeOf(batch)));
  const save = () => download(`${batchPath(batch.id)}/results?format=csv`, `${batch.id}.csv`).then(() => 'Downloaded');
  return (
    <Load query={query}>
      {(report) => (
        <>
          <Savings rows={savingRows(report.savings)} />
          <div className="columns">
            <TimeSpent seconds={report.time_seconds} />
            <Summary report={report} />
          </div>
          <div className="columns">
            <Breakdown
              by="Model"
              rows={report.by_model.map(({ provider, model, usage }) => ({ name: `${provider}/${model}`, usage }))}
            />
            <Breakdown by="Agent" rows={report.by_agent.map(({ agent, usage }) => ({ name: agent, usage }))} />
          </div>
          <Card title="Costliest jobs" extra={<Action label="Download all results as CSV" run={save} />}>
            <Table items={report.by_job} keyOf={({ id }) => id} columns={BY_JOB} />
          </Card>
        </>
      )}
    </Load>
  );
}

const Savings = ({ rows }: { rows: SavingRow[] }) => (
  <div className="stack tight">
    <Stats>
      {rows.map(([feature, amount, basis]) => (
        <Stat key={feature} name={`Saved by ${feature}`} value={amount}>
          {label(basis)}
        </Stat>
      ))}
    </Stats>
    {rows.length > 1 && (
      <p className="muted small">Each figure changes one thing and keeps the rest, so do not add them up.</p>
    )}
  </div>
);

function TimeSpent({ seconds }: { seconds: Report['time_seconds'] }) {
  const total = sum(Object.values(seconds));
  const bars = (Object.entries(seconds) as [Activity, number][])
    .filter(([, value]) => value > 0)
    .sort(([, a], [, b]) => b - a)
    .map(([activity, value]) => {
      const wait = WAITS[activity];
      const name = `${wait ? 'Waiting' : 'Working'}: ${activity.replaceAll('_', ' ')}`;
      return {
        name,
        tone: STATUS_STYLES[wait ?? 'running'].tone,
        value,
        total,
        text: `${duration(value * 1000)} · ${percent(value / total)}`,
      };
    });
  return (
    <Card title="Where the time went" extra={<span className="muted small">Summed over all jobs</span>}>
      <Bars bars={bars} />
    </Card>
  );
}

function Summary({ report }: { report: Report }) {
  const { concurrency, conflicts, landings } = report;
  const retries = Object.entries(report.retries).map(([cause, count]) => `${whole(count)} after ${cause}`);
  const caught = Object.entries(report.caught)
    .filter(([, { jobs }]) => jobs > 0)
    .map(([check, { jobs, fixed }]) => `${check} refused ${counted(jobs, 'job')} (${whole(fixed)} since fixed)`);
  return (
    <Card title="Summary">
      <p>{concurrency.verdict}</p>
      <Facts
        of={{
          'Slots in use': `${concurrency.mean_running} of ${concurrency.max_concurrent}, on average`,
          'Cache hit rate': percent(report.cache_hit_rate),
          'The checks': caught.join(', '),
          Retries: retries.join(', ') || 'None',
          'Turns paid twice': whole(report.turns_paid_twice),
          Landings: `${whole(landings)}, with ${counted(conflicts, 'conflict')}`,
          Subagents: report.subagents && whole(report.subagents),
        }}
      />
    </Card>
  );
}

const Breakdown = ({ by, rows }: { by: string; rows: { name: string; usage: Usage }[] }) => (
  <Card title={`By ${by.toLowerCase()}`}>
    {rows.length > 0 ? (
      <Table
        items={rows}
        keyOf={({ name }) => name}
        columns={[{ name: by, kind: 'wide', cell: ({ name }) => oneLine(name, 120) }, ...USAGE]}
      />
    ) : (
      <Empty title="No model has been called" />
    )}
  </Card>
);
