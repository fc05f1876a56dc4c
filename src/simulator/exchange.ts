import type { IncomingHttpHeaders } from 'node:http';
import { parseBody } from './body.ts';
import type { Line } from './connection.ts';
import type { Dialect, ErrorResponse } from './dialect.ts';
import type { Charge } from './limiter.ts';
import { type Problem, Refusal } from './problem.ts';
import { analyse, conversationOf, type Prompt, summarise } from './prompt.ts';
import { compose, isWhole, type Reply, writtenIn } from './reply.ts';
import { type Delivery, inOnePiece, streamed } from './response-writer.ts';
import type { Provider } from './state.ts';
import { seal } from './thinking.ts';
import type { Call, CallRecord, Outcome, RawResponse, StreamFault } from './types.ts';
import { checkKey, checkLength, checkPrompt } from './validate.ts';

/** One model call, from its request to its line in the ledger. */
export class Exchange {
  readonly #provider: Provider;
  readonly #dialect: Dialect;
  readonly #line: Line;
  readonly #record: CallRecord;
  /** These two are set once the call is admitted. */
  #delivery: Delivery | undefined;
  #release: ((outputTokens: number, now: number) => Charge) | undefined;

  constructor(provider: Provider, dialect: Dialect, line: Line) {
    this.#provider = provider;
    this.#dialect = dialect;
    this.#line = line;
    this.#record = provider.ledger.open(dialect.api, provider.now());
  }

  async run(text: string, headers: IncomingHttpHeaders): Promise<void> {
    try {
      await this.#attempt(text, headers);
    } catch (error) {
      this.#refuse(error instanceof Refusal ? error.problem : { kind: 'script_threw', detail: String(error) });
    }
    this.#record.status = this.#line.status;
  }

  async #attempt(text: string, headers: IncomingHttpHeaders): Promise<void> {
    const { options, cache, limiter, now } = this.#provider;
    const { caching, counting } = this.#dialect;
    const { call, prompt } = this.#read(text, headers);
    checkPrompt(this.#provider, this.#dialect, prompt);
    checkLength(this.#provider, prompt);

    const demand = { counting, tokens: cache.quote(prompt, caching, now()), maxOutputTokens: prompt.maxOutputTokens };
    limiter.check(demand, now());

    const fault = options.fault?.(call);
    if (typeof fault === 'object') return this.#sendRaw(fault);
    if (fault === 'overloaded' || fault === 'server_error' || fault === 'quota') return this.#refuse({ kind: fault });

    this.#release = limiter.admit(demand, now());
    this.#record.tokens = demand.tokens;
    if (fault === 'silent') return this.#holdOpen();
    cache.keep(prompt, caching, now());
    await this.#answer(call, prompt, fault);
  }

  #read(text: string, headers: IncomingHttpHeaders): { call: Call; prompt: Prompt } {
    try {
      const body = parseBody(text);
      const prompt = analyse(this.#dialect.read(body), this.#provider.countTokens);
      const summary = summarise(prompt);
      const { number, api } = Object.assign(this.#record, summary);
      return { call: { number, api, ...summary, body, headers }, prompt };
    } finally {
      // A wrong key outranks a bad body. The body is read first only so that the record can say whose call it was.
      checkKey(this.#provider, this.#dialect, headers);
    }
  }

  async #answer(call: Call, prompt: Prompt, fault: Exclude<StreamFault, 'silent'> | undefined): Promise<void> {
    // With the digest in them, ids stay unique in a conversation that outlives one simulator.
    const id = `sim_${prompt.digest.slice(0, 8)}_${call.number}`;
    const delivery = this.#openDelivery(id, call, prompt);
    if (fault === 'hang') delivery.stall();
    this.#record.status = this.#line.status;
    if (fault === 'hang') return this.#holdOpen();

    const reply = await this.#write(id, call, prompt);
    if (!reply) return void this.#close('abandoned');

    const outputTokens = this.#countOutput(call, reply);
    this.#record.tokens.output_tokens = fault ? Math.ceil(outputTokens / 2) : outputTokens;
    if (fault === 'stream_error') return this.#refuse({ kind: 'overloaded' }, reply);
    const charge = this.#close(fault ? 'faulted' : 'served');
    if (fault === 'cut') return delivery.cut(reply);

    if (charge) this.#provider.ledger.credit(this.#record, conversationOf(prompt), reply, charge);
    // A client may have to drop parts of a reply that is not whole, so it is not held to that one's thinking.
    if (isWhole(reply)) this.#provider.thinking.remember(reply, prompt.digest);
    delivery.complete(reply);
  }

  #openDelivery(id: string, { body }: Call, { model, stream }: Prompt): Delivery {
    const heading = { id, model, created: Math.floor(this.#record.startedAt / 1000), tokens: this.#record.tokens };
    const headers = () => this.#headers();
    this.#delivery = stream
      ? streamed(this.#line, this.#dialect, heading, body, headers)
      : inOnePiece(this.#line, this.#dialect, heading, headers);
    this.#delivery.open();
    return this.#delivery;
  }

  /** Plays the model's part. Gives nothing if the client hangs up first, however long the script may block. */
  async #write(id: string, call: Call, prompt: Prompt): Promise<Reply | undefined> {
    const { script, latencyMs } = this.#provider.options;
    const answer = await Promise.race([script(call), this.#line.closed]);
    await this.#line.wait(latencyMs?.(call) ?? 0);
    if (!this.#line.isOpen) return undefined;
    if (!answer) throw new TypeError('The script gave no answer');

    const { sealing, callIdPrefix } = this.#dialect;
    const text = answer.thinking;
    // Empty thinking is only something to give back where it comes with a seal.
    const thinks = text !== undefined && (text !== '' || sealing !== 'none');
    return compose(answer, callIdPrefix + id, thinks ? { text, seal: seal(sealing, text, prompt.digest) } : undefined);
  }

  #countOutput(call: Call, reply: Reply): number {
    const { options, countTokens } = this.#provider;
    const scripted = typeof options.outputTokens === 'function' ? options.outputTokens(call) : options.outputTokens;
    return Math.min(scripted ?? Math.max(1, countTokens(writtenIn(reply))), call.maxOutputTokens ?? Infinity);
  }

  async #holdOpen(): Promise<void> {
    await this.#line.closed;
    this.#close('faulted');
  }

  #sendRaw({ status, body = '', headers }: RawResponse): void {
    this.#line.send(status, body, headers);
    this.#close('faulted');
  }

  #refuse(problem: Problem, halfSent?: Reply): void {
    const error = this.#dialect.error(problem, this.#requestId);
    this.#record.error = error.body.error.message;
    this.#close(outcomeOf(problem, error));
    if (this.#delivery) return this.#delivery.fail(error, halfSent);
    const waitMs = 'waitMs' in problem ? problem.waitMs : undefined;
    this.#line.send(error.status, error.body, problem.kind === 'wrong_key' ? {} : this.#headers(waitMs));
  }

  /** Returns what the call came to against the limits, if it was admitted. */
  #close(outcome: Outcome): Charge | undefined {
    const endedAt = this.#provider.now();
    const charge = this.#release?.(this.#record.tokens.output_tokens, endedAt);
    this.#release = undefined;
    Object.assign(this.#record, { outcome, endedAt });
    return charge;
  }

  get #requestId(): string {
    return `req_sim_${this.#record.number}`;
  }

  #headers(waitMs?: number): Record<string, string> {
    const { options, limiter } = this.#provider;
    const now = this.#provider.now();
    const limits = (options.limitHeaders ?? true) ? this.#dialect.limitHeaders(limiter.readings(now), now, waitMs) : {};
    return { [this.#dialect.requestIdHeader]: this.#requestId, ...limits };
  }
}

function outcomeOf({ kind }: Problem, { status }: ErrorResponse): Outcome {
  if (status === 400) return 'rejected';
  if (status === 401 || status === 404) return 'denied';
  return status === 429 && kind !== 'quota' ? 'throttled' : 'faulted';
}
