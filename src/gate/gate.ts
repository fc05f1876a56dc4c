import type { Logger } from 'pino';
import type { Config } from '../config/config.ts';
import { OWN_LOGIN } from '../config/own-login.ts';
import type { Api } from '../jobs/conversation.ts';
import { AttemptEnded, fail, REQUEUE } from '../jobs/outcome.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import type { Passing } from '../providers/types.ts';
import type { Calls } from '../store/gate/calls.ts';
import { createCalendar } from './calendar.ts';
import type { Caller, CompletionRequest, CompletionResult } from './caller.ts';
import { type Parked, waitingForAny } from './denial.ts';
import { MeteredModelClient } from './metered-model-client.ts';
import { OwnLogin } from './own-login.ts';
import { openProviderConnection } from './provider-connection.ts';
import { type GateRequest, gateRequestOf } from './request.ts';
import { RetryingCall } from './retrying-call.ts';

/** The one door to providers. Whenever the attempt must end instead, whether to wait or to fail, it throws `AttemptOver`. */
export interface Gate {
  complete(caller: Caller, question: CompletionRequest): Promise<CompletionResult>;
  /** The same for a call that another program wrote. */
  relay(caller: Caller, errand: GateRequest): Promise<CompletionResult>;
  countTokens(
    caller: Caller,
    body: Buffer,
    passing: Pick<Passing, 'headers' | 'search'>,
  ): Promise<{ status: number; text: string }>;
  /** Admits the start of a program that calls its provider under the user's own login. */
  enterOwnLogin(caller: Caller): Promise<OwnLogin>;
  /** Ends the attempt now if its next call would only be sent away, before it builds a workspace for nothing. */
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
  const channels = new Map(
    [...config.providers].map(([name, provider]) => [name, openProviderConnection(provider, env)]),
  );
  const lanes = new Map<string, MeteredModelClient>();

  // A restart with a new key is how a rejected one gets mended.
  await Promise.all([...channels].map(([name, { credential }]) => calls.hastenProbe(name, credential)));

  function laneFor({ provider, model }: Route): MeteredModelClient {
    const route = { provider, model };
    const known = lanes.get(routeKey(route));
    if (known) return known;
    const channel = channels.get(provider);
    if (!channel)
      return fail('runner_failed', `This worker has no provider "${provider}". Add it to the worker's sluice.toml.`);
    const lane = new MeteredModelClient(route, channel, { calls, worker, today, log });
    lanes.set(routeKey(route), lane);
    return lane;
  }

  /** One that has answered, or else one that the configuration names. It has a price if `lane` has, in case of a budget. */
  function otherModel(lane: MeteredModelClient): MeteredModelClient | undefined {
    const { name: provider, models } = lane.channel.provider;
    const usual = config.defaults?.provider === provider ? config.defaults.model : undefined;
    const candidates = [
      ...[...lanes.values()].filter((other) => other.hasServed && other.route.provider === provider),
      ...[usual ?? [], Object.keys(models)].flat().map((model) => laneFor({ provider, model })),
    ];
    return candidates.find(
      (other) => other !== lane && (other.facts.tiers.length > 0 || lane.facts.tiers.length === 0),
    );
  }

  function relay(caller: Caller, errand: GateRequest): Promise<CompletionResult> {
    // A conversation stays where it last was, with its cache and its thinking.
    const last = errand.previous && routeKey(errand.previous.route);
    const ordered = caller.routes.toSorted((a, b) => Number(routeKey(b) === last) - Number(routeKey(a) === last));
    return new RetryingCall({ calls, calendar, log, otherModel }, caller, ordered.map(laneFor), errand).answer();
  }

  return {
    complete: (caller, question) => relay(caller, gateRequestOf(question)),
    relay,

    countTokens: (caller, body, passing) =>
      laneFor(caller.routes[0]).channel.client.countTokens(body, passing, caller.dropped),

    async enterOwnLogin(caller) {
      const login = new OwnLogin(
        { calls, worker, today, log, calendar },
        caller,
        laneFor({ provider: OWN_LOGIN, model: caller.routes[0].model }),
      );
      await login.enter();
      return login;
    },

    async checkAvailable(caller) {
      const parked: Parked[] = [];
      for (const route of caller.routes) {
        const { verdict, contested } = await calls.peek(route);
        if (verdict?.kind === 'paused') throw new AttemptEnded(REQUEUE);
        if (verdict) {
          parked.push({ ...verdict, provider: route.provider });
          continue;
        }
        const wait = caller.routes.length === 1 && laneFor(route).line.tooLongFor(caller, contested);
        if (wait) throw new AttemptEnded({ kind: 'wait', wait });
        return;
      }
      throw new AttemptEnded({ kind: 'wait', wait: waitingForAny(parked) });
    },

    describe({ routes }) {
      const smallest = Math.min(...routes.map((route) => laneFor(route).facts.contextTokens ?? Infinity));
      return {
        api: laneFor(routes[0]).channel.provider.api,
        contextTokens: smallest === Infinity ? undefined : smallest,
      };
    },

    async close() {
      await Promise.all([...channels.values()].map(({ client }) => client.close()));
    },
  };
}
