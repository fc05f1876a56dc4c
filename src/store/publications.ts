import type { PublishRequest } from '../jobs/publication.ts';
import type { StoreContext } from './context.ts';
import { key } from './keys.ts';
import { type PublicationProgress, progressIn } from './publication-records.ts';

/** A process that dies holds its publications up for this long. Too low, and a busy process loses its lease. */
export const PUBLICATION_LEASE_MS = 10_000;

/** The lease has expired, a newer request has replaced this one, or the batch is gone. */
export class LeaseLost extends Error {}

/** Gives one process the right to work on a batch's publication. Every method throws `LeaseLost`. */
export interface PublicationLease {
  batchId: string;
  request: PublishRequest;
  /** Is false if the request has ended, and only the states of its pull requests are to be read. */
  isRunning: boolean;
  /** Starts as what was last saved. The holder changes or replaces it, and then calls `save`. */
  progress: PublicationProgress;
  renew(): Promise<void>;
  save(): Promise<void>;
  setWaiting(detail: string | undefined): Promise<void>;
  /** Ends a running request, as failed if there is an `error`. The publication is due again in `pollInMs`, if given. */
  release(outcome: { error?: string; pollInMs?: number }): Promise<void>;
}

export interface Publications {
  request(batchId: string, request: PublishRequest): Promise<void>;
  lastRequest(batchId: string): Promise<PublishRequest | null>;
  progress(batchId: string): Promise<PublicationProgress>;
  /** Returns a lease on a publication that is due, if there is one. */
  claim(): Promise<PublicationLease | undefined>;
  /** Starts the named pause and returns 0, unless it is already running. Then it returns the time that is left. */
  tryStartPause(name: string, ms: number): Promise<number>;
  restartPause(name: string, ms: number): Promise<void>;
}

type Claim = Record<'id' | 'publication_request' | 'publication_state', string> & { fence: number };

export function createPublications({ redis, run }: StoreContext): Publications {
  function leaseOf({ id, fence, ...record }: Claim): PublicationLease {
    const isRunning = record.publication_state === 'running';
    async function write(fields: object, dueInMs: number | undefined): Promise<void> {
      if (!(await run<boolean>('publications/save', { id, fence, fields, due_in: dueInMs }))) throw new LeaseLost();
    }
    const lease: PublicationLease = {
      batchId: id,
      request: JSON.parse(record.publication_request) as PublishRequest,
      isRunning,
      progress: progressIn(record),
      renew: () => write({}, PUBLICATION_LEASE_MS),
      save: () => write({ publication_progress: JSON.stringify(lease.progress) }, PUBLICATION_LEASE_MS),
      setWaiting: (detail) => write({ publication_waiting: detail ?? false }, PUBLICATION_LEASE_MS),
      release({ error, pollInMs }) {
        const outcome = { publication_state: error ? 'failed' : 'done', publication_error: error?.toWellFormed() };
        return write({ ...(isRunning && outcome), publication_waiting: false }, pollInMs);
      },
    };
    return lease;
  }

  return {
    request: (id, request) => run('publications/request', { id, request: JSON.stringify(request) }),

    lastRequest: async (id) =>
      JSON.parse((await redis.hget(key('batch', id), 'publication_request')) ?? 'null') as PublishRequest | null,

    progress: async (id) =>
      progressIn({ publication_progress: (await redis.hget(key('batch', id), 'publication_progress')) ?? undefined }),

    async claim() {
      const { claim } = await run<{ claim?: Claim }>('publications/claim', { lease: PUBLICATION_LEASE_MS });
      return claim && leaseOf(claim);
    },

    async tryStartPause(name, ms) {
      const hasStarted = await redis.set(key('pause', name), 1, 'PX', ms, 'NX');
      return hasStarted ? 0 : Math.max(1, await redis.pttl(key('pause', name)));
    },

    async restartPause(name, ms) {
      await redis.set(key('pause', name), 1, 'PX', ms);
    },
  };
}
