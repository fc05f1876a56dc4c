import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type { ClientGateway } from '../gate/gateway/client-gateway.ts';
import type { PlanningContext } from '../planning/context.ts';
import type { Publisher } from '../publishing/publisher.ts';
import type { Branches } from '../workspace/branches.ts';

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export interface ApiContext extends PlanningContext {
  branches: Branches;
  clientGateway: ClientGateway;
  publisher: Publisher;
  /** Checks that a batch's landed work is still on its branches, and records the result on the batch. */
  branchChecker: { check(batchId: string): Promise<void> };
}
