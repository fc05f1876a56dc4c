import { type JobState, type Reason, WAITS } from '../../jobs/states.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { numberIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';

export const SPEND_FIELDS = [
  'input_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'output_tokens',
  'nano_usd',
  'unpriced_calls',
] as const;
/** Whole numbers, so that they add up exactly. */
export type Spend = Record<(typeof SPEND_FIELDS)[number], number>;

/** Those after `running` are parts of it. */
const CLOCKS = [...WAITS, 'running', 'gate', 'model', 'setup', 'tools', 'verify', 'landing'] as const;
export type Clock = (typeof CLOCKS)[number];

/** What one job has spent and been through, without its children. */
export interface Account {
  id: string;
  key: string | null;
  agent: string;
  state: JobState;
  /** From its first start to its end, or to now. */
  span: [from: number, to: number] | undefined;
  ms: Record<Clock, number>;
  spend: Spend;
  turns: number;
  lostCalls: number;
  /** How often it went on after its worker died. */
  rescues: number;
  /** Its commits that are on the branch. */
  landings: number;
  /** Of its errors, oldest first. */
  reasons: Reason[];
}

/** A submitted job, and then its descendants. */
export type FamilyAccounts = [Account, ...Account[]];

export interface Reports {
  families(batchId: string): AsyncGenerator<FamilyAccounts>;
  /** Of the hidden job that runs the batch's `final_verify`, once that has been queued. */
  check(batchId: string): Promise<Account | undefined>;
  /** By `provider/model`. */
  spendByModel(batchId: string): Promise<Map<string, Spend>>;
}

type AccountRecord = { id: string; agent: string; state: JobState } & Partial<Record<string, string>>;
interface AccountPage {
  families: LuaList<LuaList<AccountRecord>>;
  now: number;
  last?: number;
}

/** Redis serves no one else while a script runs, so a page is kept to a few milliseconds. */
const PAGE = { limit: 250, max_bytes: 1024 * 1024 };
const fields = [...SPEND_FIELDS, 'turns', 'lost_calls', 'rescues', ...CLOCKS.map((clock) => `ms_${clock}`)];

/** A record with a number for each name. */
export function numbersFor<Name extends string>(
  names: readonly Name[],
  of: (name: Name) => number,
): Record<Name, number> {
  const numbers = {} as Record<Name, number>;
  for (const name of names) numbers[name] = of(name);
  return numbers;
}

/** Counts the time since its last move too, as lua/lib/move.lua will at its next. */
function clocksIn(record: AccountRecord, now: number): Account['ms'] {
  const ms = numbersFor(CLOCKS, (clock) => numberIn(record, `ms_${clock}`));
  const doing = record.state === 'running' ? 'running' : WAITS.find((wait) => wait === record.waiting_on);
  if (!doing || !record.moved_at) return ms;
  const since = Number(record.moved_at);
  const wokeAt = Math.max(since, Math.min(now, Number(record.wake_at ?? now)));
  ms[doing] += wokeAt - since;
  ms.slot += Math.max(0, now - wokeAt);
  return ms;
}

const toAccount = (record: AccountRecord, now: number): Account => ({
  id: record.id,
  key: record.key ?? null,
  agent: record.agent,
  state: record.state,
  span: record.started_at ? [Number(record.started_at), Number(record.ended_at ?? now)] : undefined,
  ms: clocksIn(record, now),
  spend: numbersFor(SPEND_FIELDS, (field) => numberIn(record, field)),
  turns: numberIn(record, 'turns'),
  lostCalls: numberIn(record, 'lost_calls'),
  rescues: numberIn(record, 'rescues'),
  landings: numberIn(record, 'landings'),
  reasons: (record.reasons?.split(' ') ?? []) as Reason[],
});

export function createReports({ redis, run }: StoreContext): Reports {
  async function read(which: object): Promise<{ families: FamilyAccounts[]; last: number | undefined }> {
    const { families, now, last } = await run<AccountPage>('report/read-accounts', { fields, ...which });
    const lists = Object.values(families).map((family) => Object.values(family).map((job) => toAccount(job, now)));
    return { families: lists.filter((list): list is FamilyAccounts => list.length > 0), last };
  }

  return {
    async *families(batch_id) {
      for (let after: number | undefined = 0; after !== undefined; ) {
        const { families, last } = await read({ batch_id, after, ...PAGE });
        yield* families;
        after = last;
      }
    },

    check: async (batchId) => (await read({ id: batchId.replace(/^batch/, 'check') })).families[0]?.[0],

    async spendByModel(batchId) {
      const sums = await redis.hgetall(key('batch', batchId, 'models'));
      const lanes = Object.keys(sums).map((name) => name.slice(name.indexOf(' ') + 1));
      return new Map(
        lanes.map((lane) => [lane, numbersFor(SPEND_FIELDS, (field) => numberIn(sums, `${field} ${lane}`))]),
      );
    },
  };
}
