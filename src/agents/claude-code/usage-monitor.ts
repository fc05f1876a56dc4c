import { EventEmitter, once } from 'node:events';
import type { Redact } from '../../config/secrets.ts';
import type { OwnLogin } from '../../gate/own-login.ts';
import { AttemptEnded, fail } from '../../jobs/outcome.ts';
import type { Entry } from '../../jobs/transcript.ts';
import type { Tokens } from '../../jobs/usage.ts';
import { asObject, asObjects, asString, type Json } from '../../providers/json.ts';
import type { RunnerContext } from '../runner.ts';
import { parseAccountError } from './account-errors.ts';
import type { SessionCheckpointer } from './checkpointer.ts';
import type { SessionFile } from './session-file.ts';
import { TranscriptBuilder } from './transcript-builder.ts';
import type { Turn } from './turn-hook.ts';

export interface UsageMonitorOptions {
  context: RunnerContext;
  account: OwnLogin;
  checkpointer: SessionCheckpointer;
  file: SessionFile;
  redact: Redact;
}

/** Does from Claude Code's own reports what the gateway would do on the wire: the transcript, the meter and the limits. */
export class UsageMonitor {
  readonly #options: UsageMonitorOptions;
  readonly #replies: TranscriptBuilder;
  readonly #signal = new AbortController();
  readonly #news = new EventEmitter();
  /** The tool calls whose results have been reported. */
  readonly #answered = new Set<string>();
  #queue: Promise<void> = Promise.resolve();
  #lap: Promise<unknown> | undefined;
  /** Why no further call may start. It waits for the end of the turn, which is paid for and should be saved. */
  #stop: AttemptEnded | undefined;

  constructor(options: UsageMonitorOptions) {
    this.#options = options;
    this.#replies = new TranscriptBuilder(options.context.spec.provider);
  }

  /** Aborted, with the cause, when the program must end at once. */
  get signal(): AbortSignal {
    return this.#signal.signal;
  }

  start(message: string): void {
    const messages = [{ role: 'user', content: message }];
    const entry: Entry = this.#options.context.journal.isEmpty
      ? { type: 'start', api: 'anthropic', system: '', tools: [], messages }
      : { type: 'input', messages };
    this.#inOrder(() => this.#record([entry]));
    this.#startLap();
  }

  handleEvent(event: Json): void {
    const entries = this.#replies.add(event);
    if (entries.length > 0) this.#inOrder(() => this.#record(entries));
    if (event.type === 'result') {
      for (const [model, tokens] of this.#replies.unreportedUsage(event))
        this.#inOrder(() => this.#meter(model, tokens));
    }
    if (event.type === 'user') {
      for (const block of asObjects(asObject(event.message).content)) this.#answered.add(asString(block.tool_use_id));
      this.#news.emit('results');
    }
    const accountError = parseAccountError(event, Date.now());
    if (!accountError) return;
    const { account, redact } = this.#options;
    const detail = redact(accountError.detail);
    this.#inOrder(() =>
      accountError.kind === 'limited' ? account.limited({ ...accountError, detail }) : account.rejected(detail),
    );
  }

  /** Saves the turn, and throws if there must not be another. */
  async afterTools({ calls, isMainThread, ended }: Turn): Promise<string | undefined> {
    const { context, checkpointer, file } = this.#options;
    const { journal, spec, caller } = context;
    // The hook can overtake the output.
    while (isMainThread && !calls.every(({ id }) => this.#answered.has(id)))
      await once(this.#news, 'results', { signal: ended });
    await this.#endLap();
    await this.#queue;
    if (isMainThread) await context.save(await checkpointer.afterTools(file, calls));

    if (journal.pendingFailure) fail(journal.pendingFailure.reason, journal.pendingFailure.message);
    if (this.#stop) throw this.#stop;
    caller.stopping.throwIfAborted();
    if (journal.turns - journal.spentTurns >= spec.max_turns) {
      fail('max_turns', `The agent had not finished after ${spec.max_turns} turns. A retry gives it as many again.`);
    }
    this.#startLap();
    return isMainThread ? checkpointer.takeNote() : undefined;
  }

  async close(): Promise<void> {
    this.#inOrder(() => this.#record(this.#replies.rest()));
    await Promise.all([this.#queue, this.#endLap()]);
  }

  #inOrder(step: () => Promise<void>): void {
    this.#queue = this.#queue.then(step).catch((error: unknown) => this.#signal.abort(error));
  }

  async #record(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const { context, redact } = this.#options;
    for (const entry of entries) if (entry.type === 'reply') await this.#meter(entry.model, entry.usage);
    await context.save({ entries: JSON.parse(redact(JSON.stringify(entries))) as Entry[] });
  }

  async #meter(model: string, tokens: Tokens): Promise<void> {
    await this.#options.account.meter(model, tokens).catch((error: unknown) => {
      if (!(error instanceof AttemptEnded)) throw error;
      this.#stop ??= error;
    });
  }

  /** The clock runs a turn at a time, since only time that has been handed in is saved with a checkpoint. */
  #startLap(): void {
    this.#lap = this.#options.context.caller.timed(() => once(this.#news, 'lap'));
  }

  async #endLap(): Promise<void> {
    this.#news.emit('lap');
    await this.#lap;
  }
}
