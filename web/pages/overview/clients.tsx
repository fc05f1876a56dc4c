import { Link } from 'wouter';
import { knownUsd } from '../../../src/jobs/usage.ts';
import type { LimitsView } from '../../api/types.ts';
import { compact, dollars, formatCost, oneLine, tokensOf, whole } from '../../lib/format.ts';
import { Card } from '../../ui/card.tsx';
import { type Column, Table } from '../../ui/table.tsx';

type ClientKey = LimitsView['client_keys'][number];

const KEYS_SHOWN = 5;

const COLUMNS: Column<ClientKey>[] = [
  { name: 'Client', kind: 'wide', cell: ({ name }) => oneLine(name, 120) },
  { name: 'Provider', cell: ({ provider }) => provider },
  { name: 'Tokens', kind: 'number', cell: ({ usage }) => compact(tokensOf(usage)) },
  { name: 'Spent', kind: 'number', cell: ({ usage }) => formatCost(usage, 'unknown') },
  { name: 'Budget', kind: 'number', cell: ({ budget_usd }) => (budget_usd === null ? 'None' : dollars(budget_usd)) },
];

const costliestFirst = ({ usage: a }: ClientKey, { usage: b }: ClientKey): number =>
  knownUsd(b) - knownUsd(a) || tokensOf(b) - tokensOf(a);

/** Shows the client keys that have used most, because their calls count in the fleet's totals but belong to no job. */
export function Clients({ keys }: { keys: ClientKey[] }) {
  if (keys.length === 0) return null;
  const all = keys.length > KEYS_SHOWN ? `All ${whole(keys.length)} keys` : 'Manage the keys';
  return (
    <Card title="Use by client keys" extra={<Link href="/client-keys">{all}</Link>}>
      <p className="small muted">Since each key was created. These calls share the limits and the daily budget.</p>
      <Table items={keys.toSorted(costliestFirst).slice(0, KEYS_SHOWN)} keyOf={({ id }) => id} columns={COLUMNS} />
    </Card>
  );
}
