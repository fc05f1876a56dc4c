import { randomUUID } from 'node:crypto';
import { AttemptEnded } from '../jobs/outcome.ts';
import type { Wait } from '../jobs/states.ts';
import type { Tokens } from '../jobs/usage.ts';
import type { CallUsage, RateLimitFeedback } from '../store/gate/calls.ts';
import type { Decision } from './admission-queue.ts';
import type { Calendar } from './calendar.ts';
import type { Caller } from './caller.ts';
import { outcomeForDenial, waitingForAny } from './denial.ts';
import {
  LEAST_USEFUL_OUTPUT,
  LONGEST_PARK_MS,
  type MeteredModelClient,
  type MeteredModelContext,
} from './metered-model-client.ts';
import { costOf, maxPrice } from './prices.ts';
import { settleCall } from './settle.ts';

/** The reset is stated to the second, and by another clock. */
const AFTER_RESET_MS = 1000;
const HELD_MS = 5000;

/**
 * A program that talks to its provider under the user's own login. The gate sees none of its calls, so it admits the
 * program's start as if that were one, which spaces starts out and makes one of them the probe, and is told the rest.
 */
export class OwnLogin {
  readonly #context: MeteredModelContext & { calendar: Calendar };
  readonly #caller: Caller;
  readonly #lane: MeteredModelClient;
  /** The reservation of its start, until the first reply or refusal settles it. */
  #start: string | undefined;

  constructor(context: MeteredModelContext & { calendar: Calendar }, caller: Caller, lane: MeteredModelClient) {
    this.#context = context;
    this.#caller = caller;
    this.#lane = lane;
  }

  async enter(): Promise<void> {
    const call = randomUUID();
    const decision = await this.#lane.line.join({
      caller: this.#caller,
      hasFallback: false,
      apply: () => ({
        call,
        need: { input_tokens: 0, output_tokens: 0 },
        weight: 1,
        reserves_cap: false,
        cap: LEAST_USEFUL_OUTPUT,
        least_cap: LEAST_USEFUL_OUTPUT,
        most_input: 0,
        price: maxPrice(this.#lane.facts, 0),
      }),
    });
    this.#heed(decision);
    this.#start = call;
  }

  /** Books a reply that the program has reported. A budget can only stop it afterwards. */
  async meter(model: string, tokens: Tokens): Promise<void> {
    const cost = costOf(this.#lane.facts, tokens);
    await this.#settleStart({ served: true });
    await this.#report({
      model: model || undefined,
      bill: { outcome: 'ok', tokens, nano_usd: cost, unpriced: cost === undefined },
    });
  }

  limited({ resetAt, detail }: { resetAt?: number; detail: string }): Promise<never> {
    const untilReset =
      resetAt && resetAt > Date.now() ? Math.min(resetAt - Date.now() + AFTER_RESET_MS, LONGEST_PARK_MS) : undefined;
    return this.#park('quota', detail, untilReset);
  }

  rejected(detail: string): Promise<never> {
    return this.#park('provider', `${detail} (Log in with \`claude\`, then \`sluice resume\`.)`, undefined);
  }

  close(): Promise<void> {
    return this.#settleStart({});
  }

  async #park(on: Wait, detail: string, forMs: number | undefined): Promise<never> {
    const { provider, credential } = this.#lane.channel;
    const park = {
      on,
      detail: detail.toWellFormed(),
      probe_in: Math.ceil(forMs ?? provider.probe_seconds * 1000),
      credential,
    };
    await this.#settleStart({ park });
    await this.#report({ park });
    throw new AttemptEnded({ kind: 'wait', wait: { on, detail, forMs: park.probe_in } });
  }

  async #settleStart(lesson: RateLimitFeedback): Promise<void> {
    const call = this.#start;
    this.#start = undefined;
    if (call) await settleCall(this.#context, { call, bill: {}, ...lesson });
  }

  async #report({
    model,
    ...news
  }: {
    model?: string;
    bill?: CallUsage;
    park?: RateLimitFeedback['park'];
  }): Promise<void> {
    const { calls, today } = this.#context;
    const { provider, model: asked } = this.#lane.route;
    this.#heed(
      await calls.report({
        id: this.#caller.id,
        fence: this.#caller.fence,
        provider,
        model: model ?? asked,
        day: today(),
        ...news,
      }),
    );
  }

  #heed(decision: Decision): void {
    const { route } = this.#lane;
    switch (decision.kind) {
      case 'go':
        return;
      case 'parked':
        throw new AttemptEnded({ kind: 'wait', wait: waitingForAny([{ ...decision, provider: route.provider }]) });
      case 'step_aside':
        throw new AttemptEnded({ kind: 'wait', wait: decision.waiting });
      case 'held':
      case 'overloaded':
        throw new AttemptEnded({ kind: 'wait', wait: { on: 'budget', forMs: HELD_MS } });
      default:
        throw new AttemptEnded(outcomeForDenial(decision, this.#caller, route, this.#context.calendar));
    }
  }
}
