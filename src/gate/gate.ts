import type { Logger } from 'pino';
import type { Config } from '../config/config.ts';
import { OWN_LOGIN } from '../config/own-login.ts';
import type { Api } from '../jobs/conversation/conversation.ts';
import type { JobText } from '../jobs/conversation/shared-prefix.ts';
import { AttemptEnded, fail, REQUEUE } from '../jobs/outcome.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import type { Passthrough } from '../providers/types.ts';
import type { Calls } from '../store/gate/calls.ts';
import { createCalendar } from './calendar.ts';
import type { Caller, CompletionRequest, CompletionResult } from './caller.ts';
import { type Parked, waitingForAny, waitingForFunds } from './denial.ts';
import { MeteredModelClient } from './metered-model-client.ts';
import { OwnLogin } from './own-login.ts';
import type { ModelMetadata } from './prices.ts';
import { openProviderConnection } from './provider-connection.ts';
import { type GateRequest, gateRequestOf } from './request.ts';
import { RetryingCall } from './retrying-call.ts';
import { findSharedPrefixes } from './shared-prefixes.ts';

/**
 * The only way that Sluice calls a provider. A program under the user's own login makes its own calls, and reports them.
 * A method throws `AttemptEnded` when the attempt must wait or fail instead.
 */
export interface Gate {
  complete(caller: Caller, request: CompletionRequest): Promise<CompletionResult>;
  /** Like `complete`, for a request that another program sent to the gateway. */
  relay(caller: Caller, request: GateRequest): Promise<CompletionResult>;
  countTokens(
    caller: Caller,
    body: Buffer,
    passthrough: Pick<Passthrough, 'headers' | 'search'>,
  ): Promise<{ status: number; text: string }>;
  /** The `shared_prefix_lengths` of a conversation whose first message starts with the job's instructions and prompt. */
  findSharedPrefixes(caller: Caller, spec: JobText): Promise<number[] | undefined>;
  /** Admits the start of a program that calls its provider under the user's own login. */
  enterOwnLogin(caller: Caller): Promise<OwnLogin>;
  /** Ends the attempt now if its next call would be snoozed, so that it does not build a workspace needlessly. */
  checkAvailable(caller: Caller): Promise<void>;
  /** The wire format of the caller's providers, and the context window of the smallest of its models, where known. */
  describe(caller: Caller): { api: Api; contextTokens: number | undefined };
  close(): Promise<void>;
}

export interface GateOptions {
  config: Pick<Config, 'providers' | 'timezone'> & { defaults?: Partial<Route> };
  calls: Calls;
  worker: string;
  /** For the proxy variables. */
  env: NodeJS.ProcessEnv;
  log: Logger;
}

export async function openGate({ config, calls, worker, env, log }: GateOptions): Promise<Gate> {
  const calendar = createCalendar(config.timezone);
  const today = (): string => calendar.dayAt(Date.now());
  const connections = new Map(
    [...config.providers].map(([name, provider]) => [name, openProviderConnection(provider, env)]),
  );
  const modelClients = new Map<string, MeteredModelClient>();

  // A user fixes a rejected key by restarting with a new one, so a changed credential is probed at once.
  await Promise.all([...connections].map(([name, { credential }]) => calls.probeNow(name, credential)));

  const metadataOf = (route: Route): ModelMetadata | undefined =>
    connections.has(route.provider) ? modelClientFor(route).metadata : undefined;

  function modelClientFor({ provider, model }: Route): MeteredModelClient {
    const route = { provider, model };
    const known = modelClients.get(routeKey(route));
    if (known) return known;
    const connection = connections.get(provider);
    if (!connection)
      return fail('runner_failed', `This worker has no provider "${provider}". Add it to the worker's sluice.toml.`);
    const modelClient = new MeteredModelClient(route, connection, { calls, worker, today, log, metadataOf });
    modelClients.set(routeKey(route), modelClient);
    return modelClient;
  }

  /**
   * Prefers a model that has answered to one that is only configured. If this model has a price, so must the other,
   * because the job may have a budget in dollars.
   */
  function otherModel(modelClient: MeteredModelClient): MeteredModelClient | undefined {
    const { name: provider, models } = modelClient.connection.provider;
    const usual = config.defaults?.provider === provider ? config.defaults.model : undefined;
    const candidates = [
      ...[...modelClients.values()].filter((other) => other.hasSucceeded && other.route.provider === provider),
      ...[usual ?? [], Object.keys(models)].flat().map((model) => modelClientFor({ provider, model })),
    ];
    return candidates.find(
      (other) => other !== modelClient && (other.metadata.tiers.length > 0 || modelClient.metadata.tiers.length === 0),
    );
  }

  function runCall(caller: Caller, request: GateRequest): Promise<CompletionResult> {
    // A conversation stays on the model that it last used, which has its cache and can verify its thinking blocks.
    const last = request.previous && routeKey(request.previous.route);
    const ordered = caller.routes.toSorted((a, b) => Number(routeKey(b) === last) - Number(routeKey(a) === last));
    return new RetryingCall({ calls, calendar, log, otherModel }, caller, ordered.map(modelClientFor), request).run();
  }

  return {
    complete: (caller, request) => runCall(caller, gateRequestOf(request)),
    relay: runCall,

    countTokens: (caller, body, passthrough) =>
      modelClientFor(caller.routes[0]).connection.client.countTokens(body, passthrough, caller.abortSignal),

    findSharedPrefixes: (caller, spec) => findSharedPrefixes(calls.prefixIndex, caller.id, spec),

    async enterOwnLogin(caller) {
      const login = new OwnLogin(
        { calls, worker, today, log, calendar },
        caller,
        modelClientFor({ provider: OWN_LOGIN, model: caller.routes[0].model }),
      );
      await login.enter();
      return login;
    },

    async checkAvailable(caller) {
      const parked: Parked[] = [];
      const job = { id: caller.id, fence: caller.fence, day: today(), has_fallback: caller.routes.length > 1 };
      for (const route of caller.routes) {
        const { denial, contested } = await calls.peek({ ...job, provider: route.provider, model: route.model });
        if (denial?.kind === 'deferred') throw new AttemptEnded({ kind: 'wait', wait: waitingForFunds(denial) });
        if (denial?.kind === 'paused') throw new AttemptEnded(REQUEUE);
        if (denial) {
          parked.push({ ...denial, provider: route.provider });
          continue;
        }
        const wait = caller.routes.length === 1 && modelClientFor(route).queue.snoozeIfTooLong(caller, contested);
        if (wait) throw new AttemptEnded({ kind: 'wait', wait });
        return;
      }
      throw new AttemptEnded({ kind: 'wait', wait: waitingForAny(parked) });
    },

    describe({ routes }) {
      const smallest = Math.min(...routes.map((route) => modelClientFor(route).metadata.contextTokens ?? Infinity));
      return {
        api: modelClientFor(routes[0]).connection.provider.api,
        contextTokens: smallest === Infinity ? undefined : smallest,
      };
    },

    async close() {
      await Promise.all([...connections.values()].map(({ client }) => client.close()));
    },
  };
}
