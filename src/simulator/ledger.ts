import type { Charge, Limiter } from './limiter.ts';
import { isUsable, type Reply } from './reply.ts';
import { type Api, type CallRecord, DIMENSIONS, type Outcome, type Tokens, type Totals } from './types.ts';

const noTokens = (): Tokens => ({ input_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0, output_tokens: 0 });

/** The simulator's record of every call: what was requested, what was billed, and how much of that was wasted. */
export class Ledger {
  readonly calls: CallRecord[] = [];
  readonly #answered = new Set<string>();
  readonly #restarted = new Set<string>();
  readonly #finished = new Set<string>();
  readonly #useful: Charge = { requests: 0, input_tokens: 0, output_tokens: 0, tokens: 0 };
  #usefulMs = 0;

  /** The record starts blank, because a request that cannot be read is a call too. */
  open(api: Api, now: number): CallRecord {
    const record: CallRecord = {
      number: this.calls.length + 1,
      api,
      model: '',
      task: undefined,
      turn: 0,
      system: '',
      tools: [],
      lastInput: '',
      results: [],
      maxOutputTokens: undefined,
      status: 0,
      outcome: undefined,
      error: undefined,
      tokens: noTokens(),
      startedAt: now,
      endedAt: undefined,
      repeat: false,
    };
    this.calls.push(record);
    return record;
  }

  /** Repeats are detected as calls end, so of two calls that race for one turn, the later to end is the repeat. */
  recordServed(record: CallRecord, conversation: string, reply: Reply, charge: Charge): void {
    const { task, turn } = record;
    const position = `${task ?? ''} ${conversation} ${turn}`;
    record.repeat = this.#answered.has(position);
    if (isUsable(reply)) this.#answered.add(position);
    if (!record.repeat) for (const dimension of DIMENSIONS) this.#useful[dimension] += charge[dimension];
    if (!record.repeat) this.#usefulMs += (record.endedAt ?? record.startedAt) - record.startedAt;

    if (task === undefined) return;
    if (record.repeat && turn === 0) this.#restarted.add(task);
    if (reply.stop === 'done' && isUsable(reply)) this.#finished.add(task);
  }

  totals(limiter: Limiter): Totals {
    const count = (outcome: Outcome) => this.calls.filter((call) => call.outcome === outcome).length;
    const sum = (kind: keyof Tokens) => this.calls.reduce((total, call) => total + call.tokens[kind], 0);
    const start = this.calls[0]?.startedAt ?? 0;
    const end = this.calls.reduce((latest, call) => Math.max(latest, call.endedAt ?? 0), start);
    return {
      served: count('served'),
      throttled: count('throttled'),
      rejected: count('rejected'),
      faulted: count('faulted'),
      paidTwice: this.calls.filter((call) => call.repeat).length,
      restartedTasks: this.#restarted.size,
      finishedTasks: this.#finished.size,
      tokens: {
        input_tokens: sum('input_tokens'),
        cache_read_tokens: sum('cache_read_tokens'),
        cache_write_tokens: sum('cache_write_tokens'),
        output_tokens: sum('output_tokens'),
      },
      peakInFlight: limiter.peakInFlight,
      seconds: (end - start) / 1000,
      floorSeconds: limiter.secondsFor(this.#useful, this.#usefulMs),
    };
  }
}
