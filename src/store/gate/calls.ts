import type { WaitQueue } from '../../jobs/outcome.ts';
import type { Route } from '../../jobs/routes.ts';
import type { Wait } from '../../jobs/states.ts';
import type { Tokens } from '../../jobs/usage.ts';
import type { StoreContext } from '../context.ts';
import type { FencedJobId } from '../jobs/queue.ts';
import { key } from '../keys.ts';
import { spendingIn } from '../records.ts';
import type { LuaList } from '../scripts.ts';
import type { CallSavings } from '../views/savings.ts';
import { createPrefixIndex, type PrefixIndex } from './prefix-index.ts';

// These are the arguments and results of the scripts in lua/gate, whose headers explain each field.

export interface AdmissionRequest {
  call: string;
  job: string;
  fence: number;
  client_key?: { id: string; name: string };
  is_review?: boolean;
  must_finish?: boolean;
  has_fallback?: boolean;
  rank: number;
  since: number;
  waited: number;
  need: { input_tokens: number; output_tokens: number };
  weight: number;
  reserves_cap: boolean;
  cap: number;
  usual_cap?: number;
  min_cap: number;
  max_input: number;
  price: { input: number; output: number } | undefined;
  cache?: { prefixes: { id: string; share: number }[]; reads_are_free: boolean; cannot_wait?: boolean };
}

export interface Budget {
  account: 'job' | 'batch' | 'day' | 'key';
  unit: 'nano_usd' | 'tokens';
  limit: number;
  spent: number;
}

export type Closed = { kind: 'paused' } | { kind: 'parked'; on: Wait; detail: string; as_of: number; ms: number };

export interface Deferred {
  kind: 'deferred';
  fund: 'batch' | 'day' | 'quota';
  queues: WaitQueue[];
}

export interface MustWait {
  kind: 'wait';
  as_of: number;
  ms: number;
  step: number;
  first: boolean;
  contested: boolean;
  backlog: boolean;
  cause?: 'rate' | 'ramp' | 'overloaded';
  throttles?: number;
}

export type AdmissionResult =
  | Closed
  | Deferred
  | MustWait
  | { kind: 'go'; cap: number; budgeted: boolean; warms?: true; is_probe?: true }
  | { kind: 'revoked' }
  | { kind: 'held' }
  | { kind: 'warming' }
  | { kind: 'unpriced'; budget: Budget }
  | { kind: 'over_budget'; budget: Budget; needs: number; as_of: number; day: string };

export interface CallUsage {
  /** Absent if the reservation was never used for a call. */
  outcome?: string;
  counted?: Record<'requests' | 'input_tokens' | 'output_tokens' | 'tokens', number>;
  tokens?: Tokens;
  nano_usd?: number;
  unpriced?: boolean;
  saved?: CallSavings;
  is_incomplete?: boolean;
}

export interface ProbeSchedule {
  probe_in: number;
  max_probe_in?: number;
}

export interface RateLimitFeedback {
  served?: true;
  quota?: Record<string, { used: number; resets_in?: number }>;
  throttle?: { class: 'rate' | 'ramp' | 'overloaded'; retry_after?: number; is_concurrency_limit?: boolean };
  park?: ProbeSchedule & { on: Wait; detail: string; credential: string };
  inconclusive?: { probe_in: number; got_response: boolean };
}

export interface PoolState {
  provider: string;
  model?: string;
  in_flight: number;
  parked?: { on: Wait; detail: string; since: number; probe_at: number };
  calls_per_second?: number;
  resume_at?: number;
  in_flight_limit?: number;
  window?: { period: number; requests: number; tokens: number };
  buckets: LuaList<{
    dimension: keyof NonNullable<CallUsage['counted']>;
    source: 'learnt' | 'configured';
    per_minute: number;
    capacity: number;
    level: number;
  }>;
}

/** A running job keeps its slot through a short wait on one of these. */
export type WaitInSlot = Extract<Wait, 'budget' | 'provider' | 'rate_limit'>;

export interface Calls {
  prefixIndex: PrefixIndex;
  peek(
    args: Route & FencedJobId & { day: string; has_fallback: boolean },
  ): Promise<{ denial?: Closed | Deferred; contested: boolean }>;
  admit(
    args: Route & { worker: string; day: string; left: string[]; requests: AdmissionRequest[] },
  ): Promise<AdmissionResult[]>;
  recordWait(claim: FencedJobId, on: Wait): Promise<void>;
  addWaitTime(jobId: string, on: WaitInSlot, ms: number): Promise<void>;
  observe(args: {
    worker: string;
    call: string;
    throttled: boolean;
    readings: object;
    probe_in: number;
  }): Promise<void>;
  finishWarming(args: { worker: string; call: string; tokens?: Tokens; counted?: number }): Promise<void>;
  settle(args: RateLimitFeedback & { worker: string; call: string; usage: CallUsage }): Promise<void>;
  report(
    args: FencedJobId & Route & Pick<RateLimitFeedback, 'park'> & { day: string; usage?: CallUsage },
  ): Promise<Exclude<AdmissionResult, MustWait>>;
  probeNow(provider: string, credential?: string): Promise<void>;
  pools(): Promise<PoolState[]>;
  spentOn(day: string): Promise<ReturnType<typeof spendingIn>>;
}

const FORGET_MODEL_AFTER_MS = 7 * 24 * 3600_000;

export function createCalls({ redis, run }: Pick<StoreContext, 'redis' | 'run'>): Calls {
  return {
    prefixIndex: createPrefixIndex({ run }),
    peek: (args) => run('gate/peek', args),
    admit: async (args) => Object.values(await run<LuaList<AdmissionResult>>('gate/admit', args)),
    addWaitTime: (id, on, ms) => run('gate/add-wait-time', { id, on, ms: Math.round(ms) }),
    recordWait: ({ id, fence }, on) => run('gate/record-wait', { id, fence, on }),
    observe: (args) => run('gate/observe-limits', args),
    finishWarming: (args) => run('gate/finish-warming', args),
    settle: (args) => run('gate/settle', args),
    report: (args) => run('gate/report-usage', args),
    probeNow: (provider, credential) => run('gate/probe-now', { provider, credential }),
    pools: async () =>
      Object.values(await run<LuaList<PoolState>>('gate/read-pools', { forget_after: FORGET_MODEL_AFTER_MS })),
    spentOn: async (day) => spendingIn(await redis.hgetall(key('day', day))),
  };
}
