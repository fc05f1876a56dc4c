import { Link } from 'wouter';
import { sizeOf } from '../../src/client/summaries.ts';
import type { Batch } from '../api/types.ts';
import { batchName, formatCost, whole } from '../lib/format.ts';
import { batchStatus, STATUS_STYLES } from '../lib/status-styles.ts';
import { Badge } from '../ui/badge.tsx';
import { Empty } from '../ui/load.tsx';
import { Meter } from '../ui/meter.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Elapsed, When } from '../ui/time.tsx';

const METER_STATES = ['succeeded', 'skipped', 'cancelled', 'dead', 'running'] as const;

export const BatchMeter = ({ batch }: { batch: Batch }) => (
  <Meter
    total={sizeOf(batch)}
    parts={METER_STATES.map((state) => ({ tone: STATUS_STYLES[state].tone, value: batch.counts[state] }))}
  />
);

const COLUMNS: Column<Batch>[] = [
  { name: 'Batch', kind: 'wide', cell: (batch) => <Link href={`/batches/${batch.id}`}>{batchName(batch)}</Link> },
  { name: 'State', cell: (batch) => <Badge status={batchStatus(batch)} /> },
  { name: 'Progress', kind: 'wide', cell: (batch) => <BatchMeter batch={batch} /> },
  { name: 'Succeeded', kind: 'number', cell: (batch) => `${whole(batch.counts.succeeded)} of ${whole(sizeOf(batch))}` },
  { name: 'Submitted', kind: 'number', cell: (batch) => <When time={batch.created_at} /> },
  { name: 'Time', kind: 'number', cell: (batch) => <Elapsed from={batch.created_at} to={batch.ended_at} /> },
  { name: 'Cost', kind: 'number', cell: (batch) => formatCost(batch.usage, 'unknown') },
];

export function BatchTable({ batches }: { batches: Batch[] }) {
  if (batches.length > 0) return <Table items={batches} keyOf={({ id }) => id} columns={COLUMNS} />;
  return (
    <Empty title="No batches">
      Submit one with <code>sluice run FILE</code>, or <a href="/docs">through the API</a>.
    </Empty>
  );
}
