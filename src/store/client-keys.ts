import { hash, randomBytes } from 'node:crypto';
import { type ClientKey, type ClientKeyInput, MAX_CLIENT_KEYS } from '../jobs/client-key.ts';
import { isId, newId } from '../jobs/ids.ts';
import { fromNanoUsd } from '../jobs/usage.ts';
import type { StoreContext } from './context.ts';
import { key } from './keys.ts';
import { budgetFields, numberIn, spendingIn, timeIn } from './records.ts';
import type { LuaList } from './scripts.ts';
import { numbersFor, SPEND_FIELDS, type Spend } from './views/report.ts';

export type ClientSpend = { name: string; calls: number; spend: Spend };

/** Stores client keys. A key's secret is kept only as a digest, and its calls only as counts. */
export interface ClientKeys {
  /** Returns undefined if there are already `MAX_CLIENT_KEYS`. */
  add(input: ClientKeyInput & { provider: string }): Promise<{ id: string; secret: string } | undefined>;
  /** Returns the valid keys among `ids`, or all valid keys, oldest first. */
  list(ids?: string[]): Promise<ClientKey[]>;
  /** Returns the valid key that has one of these secrets. */
  find(secrets: string[]): Promise<ClientKey | undefined>;
  /** These two also take an expired key, and return false if there is no such key. */
  renew(id: string): Promise<boolean>;
  delete(id: string): Promise<boolean>;
  /** Adds up the calls that ended between two times, by their key's name. */
  spendByName(from: number, to: number | undefined): Promise<ClientSpend[]>;
}

type KeyRecord = Record<'id' | 'name' | 'provider' | 'digest', string> & Partial<Record<string, string>>;

const SECRET = /^sluice-(key_[a-z0-9]+)-[\w-]+$/;
const CALLS_PER_PAGE = 2000;

/** A secret is 256 random bits, so a fast hash is enough. */
const secretDigest = (secret: string): string => hash('sha256', secret);

const toClientKey = (record: KeyRecord): ClientKey => ({
  id: record.id,
  name: record.name,
  provider: record.provider,
  budget_usd: record.budget_nano_usd ? fromNanoUsd(numberIn(record, 'budget_nano_usd')) : null,
  ...spendingIn(record),
  created_at: new Date(numberIn(record, 'created_at')).toISOString(),
  expires_at: timeIn(record, 'expires_at'),
});

export function createClientKeys({ redis, run }: Pick<StoreContext, 'redis' | 'run'>): ClientKeys {
  const read = async (ids?: string[]): Promise<KeyRecord[]> =>
    Object.values(await run<LuaList<KeyRecord>>('clients/read', { ids }));

  return {
    async add({ name, provider, budget_usd, ttl_seconds }) {
      const id = newId('key');
      const secret = `sluice-${id}-${randomBytes(32).toString('base64url')}`;
      const fields = {
        name,
        provider,
        digest: secretDigest(secret),
        ttl_ms: ttl_seconds && String(ttl_seconds * 1000),
        ...budgetFields({ budget_usd }),
      };
      return (await run('clients/add', { id, fields, max_keys: MAX_CLIENT_KEYS })) ? { id, secret } : undefined;
    },

    list: async (ids) => (await read(ids)).map(toClientKey).sort((a, b) => a.id.localeCompare(b.id)),

    async find(secrets) {
      const ids = secrets.flatMap((secret) => SECRET.exec(secret)?.[1] ?? []);
      if (ids.length === 0) return undefined;
      const digests = secrets.map(secretDigest);
      const record = (await read(ids)).find(({ digest }) => digests.includes(digest));
      return record && toClientKey(record);
    },

    renew: async (id) => isId('key', id) && run<boolean>('clients/renew', { id }),

    delete: async (id) => isId('key', id) && run<boolean>('clients/delete', { id }),

    async spendByName(from, to) {
      const totals = new Map<string, ClientSpend>();
      for (let start = `${from}`; ; ) {
        const page = await redis.xrange(key('client-calls'), start, to ?? '+', 'COUNT', CALLS_PER_PAGE);
        for (const [id, [, text = '']] of page) {
          const { name, ...call } = JSON.parse(text) as { name: string } & Partial<Spend>;
          const before = totals.get(name);
          const spend = numbersFor(SPEND_FIELDS, (field) => (before?.spend[field] ?? 0) + (call[field] ?? 0));
          totals.set(name, { name, calls: (before?.calls ?? 0) + 1, spend });
          start = `(${id}`;
        }
        if (page.length < CALLS_PER_PAGE) return [...totals.values()];
      }
    },
  };
}
