import { createHash } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { retentionMs } from '../config/config.ts';
import { sortKeys } from '../jobs/text.ts';
import type { Accepted, Earlier, Idempotency } from '../store/jobs/submissions.ts';
import type { ApiContext } from './context.ts';
import { Problem } from './problem.ts';

export const idempotencyHeaders = z.looseObject({
  'idempotency-key': z
    .string()
    .min(1)
    .max(1024)
    .optional()
    .describe('A request that is repeated with the same key returns the same object'),
});

export interface KeyedRequest {
  headers: z.infer<typeof idempotencyHeaders>;
  params: unknown;
  body: unknown;
}

/** Two bodies that differ only in spacing or in the order of their fields are the same request. */
const fingerprintOf = ({ params, body }: KeyedRequest): string =>
  createHash('sha256')
    .update(JSON.stringify([params, body], sortKeys))
    .digest('base64url');

/** Stores a planned submission under the request's idempotency key, with the warnings that planning gave. */
type Commit<Item> = (
  warnings: string[],
  save: (idempotency?: Idempotency) => Promise<Accepted<Item>>,
) => Promise<Submitted<Item>>;

/** Plans a submission, and stores it by calling `commit`. */
export type PlanAndCommit<Item> = (commit: Commit<Item>) => Promise<Submitted<Item>>;

interface Submitted<Item> {
  item: Item;
  warnings: string[];
}

/**
 * Accepts a submission, or returns the one that already used its idempotency key. The key is looked up before planning,
 * because planning could now fail if the repository has changed.
 */
export async function submitIdempotently<Item>(
  { config, store }: ApiContext,
  request: KeyedRequest,
  reply: FastifyReply,
  find: (id: string) => Promise<Item | undefined>,
  plan: PlanAndCommit<Item>,
): Promise<Submitted<Item>> {
  const key = request.headers['idempotency-key'];
  const keyed =
    key === undefined ? undefined : { key, fingerprint: fingerprintOf(request), ttlMs: retentionMs(config) };

  async function replay({ id, fingerprint, warnings = '[]' }: Earlier): Promise<Submitted<Item>> {
    const item = fingerprint === keyed?.fingerprint ? await find(id) : undefined;
    if (!item) {
      throw new Problem(
        422,
        `This Idempotency-Key was used for ${id}, with a different body. Use a new key for a new request.`,
      );
    }
    reply.header('idempotent-replayed', 'true');
    return { item, warnings: JSON.parse(warnings) as string[] };
  }

  const earlier = keyed && (await store.submissions.earlier(keyed.key));
  if (earlier) return replay(earlier);
  return plan(async (warnings, save) => {
    const accepted = await save(keyed && { ...keyed, warnings: JSON.stringify(warnings) });
    return accepted.earlier ? replay(accepted.earlier) : { item: accepted.item, warnings };
  });
}
