import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { LIMITS } from '../../src/jobs/limits.ts';
import { knownUsd } from '../../src/jobs/usage.ts';
import { call } from '../api/http.ts';
import { limitsQuery } from '../api/queries.ts';
import type { ClientKey, ClientKeyInput, NewClientKey } from '../api/types.ts';
import { Snippet } from '../components/snippet.tsx';
import { compact, dollars, formatCost, oneLine, tokensOf } from '../lib/format.ts';
import { Action, Field, NumberField, numberIn } from '../ui/action.tsx';
import { Card } from '../ui/card.tsx';
import { Heading } from '../ui/heading.tsx';
import { Empty, Load } from '../ui/load.tsx';
import { BudgetMeter } from '../ui/meter.tsx';
import { Name } from '../ui/name.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { When } from '../ui/time.tsx';

const DAY_SECONDS = 24 * 3600;
const LIFETIMES = { Never: '', 'After a day': DAY_SECONDS, 'After 30 days': 30 * DAY_SECONDS };

const quotedName = ({ name }: ClientKey): string => `“${oneLine(name, 120)}”`;

/** A budget also counts what cut-off calls may have cost. */
function Spent({ usage, unconfirmed, budget_usd }: ClientKey) {
  const unconfirmedUsd = unconfirmed.cost_usd ?? 0;
  return (
    <div className="stack tight">
      <span>
        {formatCost(usage, 'Unknown')}
        <span className="muted">
          {budget_usd === null ? ', with no budget' : ` of ${dollars(budget_usd)}`}
          {unconfirmedUsd > 0 && `, and up to ${dollars(unconfirmedUsd)} for calls that were cut off`}
        </span>
      </span>
      {budget_usd !== null && <BudgetMeter spent={knownUsd(usage) + unconfirmedUsd} budget={budget_usd} />}
    </div>
  );
}

const COLUMNS: Column<ClientKey>[] = [
  { name: 'Name', kind: 'wide', cell: ({ name }) => <Name text={oneLine(name, 300)} /> },
  { name: 'Provider', cell: ({ provider }) => provider },
  { name: 'Spent', kind: 'wide', cell: (key) => <Spent {...key} /> },
  { name: 'Tokens', kind: 'number', cell: ({ usage }) => compact(tokensOf(usage)) },
  { name: 'Created', kind: 'number', cell: ({ created_at }) => <When time={created_at} /> },
  {
    name: 'Expires',
    kind: 'number',
    cell: ({ expires_at }) => (expires_at ? <When time={expires_at} due /> : 'never'),
  },
];

export function ClientKeysPage() {
  const limits = useQuery(limitsQuery);
  // The secret is kept nowhere else, so it is gone when the page is left.
  const [created, setCreated] = useState<NewClientKey>();
  const forget = (id: string): void => setCreated((shown) => (shown?.id === id ? undefined : shown));
  const actions: Column<ClientKey> = {
    name: 'Actions',
    kind: 'actions',
    cell: (key) => <DeleteKey clientKey={key} onDeleted={forget} />,
  };

  return (
    <>
      <Heading title="Client keys" subtitle="Your own tools call a model with these, and go ahead of every job">
        <CreateKey providers={Object.keys(limits.data?.providers ?? {})} onCreated={setCreated} />
      </Heading>
      {created && <NewKey key={created.id} created={created} />}
      <Card>
        <Load query={limits}>
          {({ client_keys }) =>
            client_keys.length > 0 ? (
              <Table items={client_keys.toReversed()} keyOf={({ id }) => id} columns={[...COLUMNS, actions]} />
            ) : (
              <Empty title="No client keys">
                While a batch uses the whole quota, your own tools are throttled. Create a key for them, or run one
                program with <code>sluice exec -- PROGRAM</code>.
              </Empty>
            )
          }
        </Load>
      </Card>
    </>
  );
}

function CreateKey({ providers, onCreated }: { providers: string[]; onCreated: (created: NewClientKey) => void }) {
  async function create(form: FormData): Promise<string> {
    const body: ClientKeyInput = {
      name: (form.get('name') as string).trim(),
      provider: (form.get('provider') as string | null) || undefined,
      budget_usd: numberIn(form, 'budget_usd') ?? undefined,
      ttl_seconds: numberIn(form, 'ttl_seconds') ?? undefined,
    };
    const created = await call<NewClientKey>('POST', '/v1/client-keys', { body });
    onCreated(created);
    return `Created the key ${quotedName(created)}`;
  }

  return (
    <Action label="Create a key" confirmLabel="Create" question="Create a client key" run={create}>
      <Field name="Name, as reports will show it">
        <input name="name" required pattern=".*\S.*" maxLength={LIMITS.nameLength} autoComplete="off" />
      </Field>
      <Field name="Provider">
        <select name="provider">
          <option value="">The default provider</option>
          {providers.map((provider) => (
            <option key={provider}>{provider}</option>
          ))}
        </select>
      </Field>
      <NumberField label="Budget for the key’s life, in dollars" name="budget_usd" step="any" placeholder="No limit" />
      <Field name="Expires">
        <select name="ttl_seconds">
          {Object.entries(LIFETIMES).map(([name, seconds]) => (
            <option key={name} value={seconds}>
              {name}
            </option>
          ))}
        </select>
      </Field>
    </Action>
  );
}

function NewKey({ created }: { created: NewClientKey }) {
  const { key, base_url } = created;
  return (
    <Card title={`The new key ${quotedName(created)}`}>
      <p>Copy it now. Sluice stores only its digest, and cannot show it again.</p>
      <Snippet name="the key" text={key} />
      <p className="muted small">Give it to a tool that speaks the format of the provider “{created.provider}”.</p>
      <div className="columns">
        <div className="stack tight">
          <h3 className="small">Claude Code, or Anthropic’s SDKs</h3>
          <Snippet
            name="the variables for Anthropic"
            text={`export ANTHROPIC_BASE_URL=${base_url}\nexport ANTHROPIC_API_KEY=${key}\nexport ANTHROPIC_AUTH_TOKEN=${key}`}
          />
        </div>
        <div className="stack tight">
          <h3 className="small">OpenAI’s SDKs</h3>
          <Snippet
            name="the variables for OpenAI"
            text={`export OPENAI_BASE_URL=${base_url}/v1\nexport OPENAI_API_KEY=${key}`}
          />
        </div>
      </div>
    </Card>
  );
}

function DeleteKey({ clientKey, onDeleted }: { clientKey: ClientKey; onDeleted: (id: string) => void }) {
  const name = quotedName(clientKey);
  async function remove(): Promise<string> {
    await call('DELETE', `/v1/client-keys/${clientKey.id}`);
    onDeleted(clientKey.id);
    return `Deleted the key ${name}`;
  }

  return (
    <Action label="Delete" destructive question={`Delete the key ${name}?`} run={remove}>
      <p>Its open calls end, and any tool that uses it is refused from now on. This cannot be undone.</p>
    </Action>
  );
}
