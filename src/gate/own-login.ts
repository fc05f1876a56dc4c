import { randomUUID } from 'node:crypto';
import { AttemptEnded } from '../jobs/outcome.ts';
import type { Wait } from '../jobs/states.ts';
import type { Tokens } from '../jobs/usage.ts';
import { plausibleMs } from '../providers/times.ts';
import type { CallUsage, RateLimitFeedback } from '../store/gate/calls.ts';
import type { AdmissionDecision } from './admission-queue.ts';
import type { Calendar } from './calendar.ts';
import type { Caller } from './caller.ts';
import { outcomeForDenial, waitingForAny } from './denial.ts';
import { type MeteredModelClient, type MeteredModelContext, MIN_OUTPUT_TOKENS } from './metered-model-client.ts';
import { costOf, maxPrice } from './prices.ts';
import { probesUntilReset, withStatedReset } from './probe-schedule.ts';
import { TRY_NOW } from './provider-connection.ts';
import { settleCall } from './settle.ts';

/** A margin, because the reset time has whole seconds and comes from another clock. */
const AFTER_RESET_MS = 1000;
const BUDGET_HELD_SNOOZE_MS = 5000;

/**
 * Meters a program that calls its provider directly, under the user's own login. The gate sees none of its calls, so it
 * admits the program's start as one call. That spaces starts out, and lets one of them probe a parked provider. The
 * runner reports usage and errors afterwards.
 */
export class OwnLogin {
  readonly #context: MeteredModelContext & { calendar: Calendar };
  readonly #caller: Caller;
  readonly #modelClient: MeteredModelClient;
  /** The reservation for the program's start, until the first reply or error settles it. */
  #startCall: string | undefined;

  constructor(context: MeteredModelContext & { calendar: Calendar }, caller: Caller, modelClient: MeteredModelClient) {
    this.#context = context;
    this.#caller = caller;
    this.#modelClient = modelClient;
  }

  async enter(): Promise<void> {
    const call = randomUUID();
    const decision = await this.#modelClient.queue.enqueue({
      caller: this.#caller,
      hasFallback: false,
      admissionRequest: () => ({
        call,
        need: { input_tokens: 0, output_tokens: 0 },
        weight: 1,
        reserves_cap: false,
        cap: MIN_OUTPUT_TOKENS,
        min_cap: MIN_OUTPUT_TOKENS,
        max_input: 0,
        price: maxPrice(this.#modelClient.metadata, 0),
      }),
    });
    this.#throwUnlessAdmitted(decision);
    this.#startCall = call;
  }

  /** Records a reply that the program has reported. A budget can stop the program only after the fact. */
  async meter(model: string, tokens: Tokens): Promise<void> {
    const cost = costOf(this.#modelClient.metadata, tokens);
    const saved = this.#modelClient.savingsOf(this.#caller, tokens);
    await this.#settleStart({ served: true });
    await this.#report({
      model: model || undefined,
      usage: { outcome: 'ok', tokens, nano_usd: cost, unpriced: cost === undefined, saved },
    });
  }

  limited({ resetAt, detail }: { resetAt?: number; detail: string }): Promise<never> {
    const untilReset = resetAt && resetAt > Date.now() ? resetAt - Date.now() + AFTER_RESET_MS : undefined;
    return this.#park('quota', withStatedReset(detail, plausibleMs(resetAt)), untilReset);
  }

  rejected(detail: string): Promise<never> {
    return this.#park('provider', `${detail} (Log in with \`claude\`, then ${TRY_NOW}.)`, undefined);
  }

  close(): Promise<void> {
    return this.#settleStart({});
  }

  async #park(on: Wait, detail: string, statedMs: number | undefined): Promise<never> {
    const { provider, credential } = this.#modelClient.connection;
    const park = { on, detail: detail.toWellFormed(), credential, ...probesUntilReset(provider, statedMs) };
    await this.#settleStart({ park });
    await this.#report({ park });
    throw new AttemptEnded({ kind: 'wait', wait: { on, detail, forMs: park.probe_in } });
  }

  async #settleStart(feedback: RateLimitFeedback): Promise<void> {
    const call = this.#startCall;
    this.#startCall = undefined;
    if (call) await settleCall(this.#context, { call, usage: {}, ...feedback });
  }

  async #report({
    model,
    ...update
  }: {
    model?: string;
    usage?: CallUsage;
    park?: RateLimitFeedback['park'];
  }): Promise<void> {
    const { calls, today } = this.#context;
    const { provider, model: asked } = this.#modelClient.route;
    this.#throwUnlessAdmitted(
      await calls.report({
        id: this.#caller.id,
        fence: this.#caller.fence,
        provider,
        model: model ?? asked,
        day: today(),
        ...update,
      }),
    );
  }

  #throwUnlessAdmitted(decision: AdmissionDecision): void {
    const { route } = this.#modelClient;
    switch (decision.kind) {
      case 'go':
        return;
      case 'parked':
        throw new AttemptEnded({ kind: 'wait', wait: waitingForAny([{ ...decision, provider: route.provider }]) });
      case 'snooze':
        throw new AttemptEnded({ kind: 'wait', wait: decision.waiting });
      case 'held':
      case 'warming':
      case 'overloaded':
        throw new AttemptEnded({ kind: 'wait', wait: { on: 'budget', forMs: BUDGET_HELD_SNOOZE_MS } });
      default:
        throw new AttemptEnded(outcomeForDenial(decision, this.#caller, route, this.#context.calendar));
    }
  }
}
