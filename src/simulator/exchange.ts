import type { IncomingHttpHeaders } from 'node:http';
import { parseBody } from './body.ts';
import type { ClientConnection } from './connection.ts';
import type { Dialect, ErrorResponse } from './dialect.ts';
import type { Charge } from './limiter.ts';
import { type Problem, ProblemError } from './problem.ts';
import { analyse, conversationOf, type Prompt, summarise } from './prompt.ts';
import { buildReply, isUsable, outputTextOf, type Reply } from './reply.ts';
import { jsonWriter, type ResponseWriter, streamWriter } from './response-writer.ts';
import type { SimulatorState } from './state.ts';
import { sign } from './thinking.ts';
import type { Call, CallRecord, Outcome, RawResponse, StreamFault } from './types.ts';
import { checkKey, checkLength, checkPrompt } from './validate.ts';

/** One model call, from its request to its record in the ledger. */
export class Exchange {
  readonly #state: SimulatorState;
  readonly #dialect: Dialect;
  readonly #connection: ClientConnection;
  readonly #record: CallRecord;
  /** These two are set once the call is admitted. */
  #writer: ResponseWriter | undefined;
  #release: ((outputTokens: number, now: number) => Charge) | undefined;

  constructor(state: SimulatorState, dialect: Dialect, connection: ClientConnection) {
    this.#state = state;
    this.#dialect = dialect;
    this.#connection = connection;
    this.#record = state.ledger.open(dialect.api, state.now());
  }

  async run(text: string, headers: IncomingHttpHeaders): Promise<void> {
    try {
      await this.#attempt(text, headers);
    } catch (error) {
      this.#sendError(error instanceof ProblemError ? error.problem : { kind: 'script_threw', detail: String(error) });
    }
    this.#record.status = this.#connection.status;
  }

  async #attempt(text: string, headers: IncomingHttpHeaders): Promise<void> {
    const { options, cache, limiter, now } = this.#state;
    const { api, counting } = this.#dialect;
    const { call, prompt } = this.#read(text, headers);
    checkPrompt(this.#state, this.#dialect, prompt);
    checkLength(this.#state, prompt);

    const cacheUse = cache.lookUp(api, prompt, now());
    const demand = { counting, tokens: cacheUse.tokens, maxOutputTokens: prompt.maxOutputTokens };
    limiter.check(demand, now());

    const fault = options.fault?.(call);
    if (typeof fault === 'object') return this.#sendRaw(fault);
    if (fault === 'overloaded' || fault === 'server_error' || fault === 'quota')
      return this.#sendError({ kind: fault });

    this.#release = limiter.admit(demand, now());
    this.#record.tokens = demand.tokens;
    if (fault === 'silent') return this.#holdOpen();
    if (options.firstTokenMs) await this.#connection.wait(options.firstTokenMs(call));
    if (!this.#connection.isOpen) return void this.#close('abandoned');
    cacheUse.store();
    await this.#answer(call, prompt, fault);
  }

  #read(text: string, headers: IncomingHttpHeaders): { call: Call; prompt: Prompt } {
    try {
      const body = parseBody(text);
      const prompt = analyse(this.#dialect.read(body), this.#state.countTokens);
      const summary = summarise(prompt);
      const { number, api } = Object.assign(this.#record, summary);
      return { call: { number, api, ...summary, body, headers }, prompt };
    } finally {
      // A wrong key takes precedence over a bad body. The body is read first only so that the record names the task.
      checkKey(this.#state, this.#dialect, headers);
    }
  }

  async #answer(call: Call, prompt: Prompt, fault: Exclude<StreamFault, 'silent'> | undefined): Promise<void> {
    // With the digest in them, ids stay unique in a conversation that outlives one simulator.
    const id = `sim_${prompt.digest.slice(0, 8)}_${call.number}`;
    const writer = this.#openWriter(id, call, prompt);
    if (fault === 'hang') writer.stall();
    this.#record.status = this.#connection.status;
    if (fault === 'hang') return this.#holdOpen();

    const reply = await this.#write(id, call, prompt);
    if (!reply) return void this.#close('abandoned');

    const outputTokens = this.#countOutput(call, reply);
    this.#record.tokens.output_tokens = fault ? Math.ceil(outputTokens / 2) : outputTokens;
    if (fault === 'stream_error') return this.#sendError({ kind: 'overloaded' }, reply);
    const charge = this.#close(fault ? 'faulted' : 'served');
    if (fault === 'cut') return writer.cut(reply);

    if (charge) this.#state.ledger.recordServed(this.#record, conversationOf(prompt), reply, charge);
    // A client may have to drop parts of an unusable reply, so it need not send that reply's thinking back.
    if (isUsable(reply)) this.#state.thinking.remember(reply, prompt.digest);
    writer.complete(reply);
  }

  #openWriter(id: string, { body }: Call, { model, stream }: Prompt): ResponseWriter {
    const meta = { id, model, created: Math.floor(this.#record.startedAt / 1000), tokens: this.#record.tokens };
    const headers = () => this.#headers();
    this.#writer = stream
      ? streamWriter(this.#connection, this.#dialect, meta, body, headers)
      : jsonWriter(this.#connection, this.#dialect, meta, headers);
    this.#writer.open();
    return this.#writer;
  }

  /** Runs the script. Returns undefined if the client disconnects first, however long the script blocks. */
  async #write(id: string, call: Call, prompt: Prompt): Promise<Reply | undefined> {
    const { script, latencyMs } = this.#state.options;
    const answer = await Promise.race([script(call), this.#connection.closed]);
    await this.#connection.wait(latencyMs?.(call) ?? 0);
    if (!this.#connection.isOpen) return undefined;
    if (!answer) throw new TypeError('The script gave no answer');

    const { signatureScope, callIdPrefix } = this.#dialect;
    const text = answer.thinking;
    // Empty thinking is sent only in the formats that sign it.
    const thinks = text !== undefined && (text !== '' || signatureScope !== 'none');
    return buildReply(
      answer,
      callIdPrefix + id,
      thinks ? { text, signature: sign(signatureScope, text, prompt.digest) } : undefined,
    );
  }

  #countOutput(call: Call, reply: Reply): number {
    const { options, countTokens } = this.#state;
    const scripted = typeof options.outputTokens === 'function' ? options.outputTokens(call) : options.outputTokens;
    return Math.min(scripted ?? Math.max(1, countTokens(outputTextOf(reply))), call.maxOutputTokens ?? Infinity);
  }

  async #holdOpen(): Promise<void> {
    await this.#connection.closed;
    this.#close('faulted');
  }

  #sendRaw({ status, body = '', headers }: RawResponse): void {
    this.#connection.send(status, body, headers);
    this.#close('faulted');
  }

  #sendError(problem: Problem, halfSent?: Reply): void {
    const isUnexplained = problem.kind === 'too_many_in_flight' && this.#state.options.limitHeaders === false;
    const error = this.#dialect.error(isUnexplained ? { kind: 'throttled' } : problem, this.#requestId);
    this.#record.error = error.body.error.message;
    this.#close(outcomeOf(problem, error));
    if (this.#writer) return this.#writer.fail(error, halfSent);
    const waitMs = 'waitMs' in problem ? problem.waitMs : undefined;
    this.#connection.send(error.status, error.body, problem.kind === 'wrong_key' ? {} : this.#headers(waitMs));
  }

  /** Returns the call's final charge against the limits, if it was admitted. */
  #close(outcome: Outcome): Charge | undefined {
    const endedAt = this.#state.now();
    const charge = this.#release?.(this.#record.tokens.output_tokens, endedAt);
    this.#release = undefined;
    Object.assign(this.#record, { outcome, endedAt });
    return charge;
  }

  get #requestId(): string {
    return `req_sim_${this.#record.number}`;
  }

  #headers(waitMs?: number): Record<string, string> {
    const { options, limiter } = this.#state;
    const now = this.#state.now();
    const limits = (options.limitHeaders ?? true) ? this.#dialect.limitHeaders(limiter.readings(now), now, waitMs) : {};
    return { [this.#dialect.requestIdHeader]: this.#requestId, ...limits, ...options.headers?.(this.#record) };
  }
}

function outcomeOf({ kind }: Problem, { status }: ErrorResponse): Outcome {
  if (status === 400) return 'rejected';
  if (status === 401 || status === 404) return 'denied';
  return status === 429 && kind !== 'quota' ? 'throttled' : 'faulted';
}
