import { EventEmitter, once } from 'node:events';
import type { Redact } from '../../config/secrets.ts';
import type { OwnLogin } from '../../gate/own-login.ts';
import type { Entry } from '../../jobs/conversation/transcript.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { Tokens } from '../../jobs/usage.ts';
import { asObject, asObjects, asString, type Json } from '../../providers/json.ts';
import type { RunnerContext } from '../runner.ts';
import { checkPendingFailure, checkTurnLimit } from '../stop-conditions.ts';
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

/**
 * Stands in for the gateway on an own login: records the transcript, meters usage and enforces limits, from Claude
 * Code's events.
 */
export class UsageMonitor {
  readonly #options: UsageMonitorOptions;
  readonly #transcript: TranscriptBuilder;
  readonly #abortController = new AbortController();
  readonly #events = new EventEmitter();
  /** The tool calls whose results have been reported. */
  readonly #answered = new Set<string>();
  #queue: Promise<void> = Promise.resolve();
  #turnTimer: Promise<unknown> | undefined;
  /** Why no further call may start. It is thrown at the end of the turn, so that the paid turn is saved first. */
  #pendingStop: AttemptEnded | undefined;

  constructor(options: UsageMonitorOptions) {
    this.#options = options;
    this.#transcript = new TranscriptBuilder(options.context.spec.provider);
  }

  /** Aborted with the cause when Claude Code must stop immediately. */
  get signal(): AbortSignal {
    return this.#abortController.signal;
  }

  start(message: string): void {
    const messages = [{ role: 'user', content: message }];
    const entry: Entry = this.#options.context.journal.isEmpty
      ? { type: 'start', api: 'anthropic', system: '', tools: [], messages }
      : { type: 'input', messages };
    this.#enqueue(() => this.#record([entry]));
    this.#startTurnTimer();
  }

  handleEvent(event: Json): void {
    const entries = this.#transcript.add(event);
    if (entries.length > 0) this.#enqueue(() => this.#record(entries));
    if (event.type === 'result') {
      for (const [model, tokens] of this.#transcript.unreportedUsage(event))
        this.#enqueue(() => this.#meter(model, tokens));
    }
    if (event.type === 'user') {
      for (const block of asObjects(asObject(event.message).content)) this.#answered.add(asString(block.tool_use_id));
      this.#events.emit('results');
    }
    const accountError = parseAccountError(event, Date.now());
    if (!accountError) return;
    const { account, redact } = this.#options;
    const detail = redact(accountError.detail);
    this.#enqueue(() =>
      accountError.kind === 'limited' ? account.limited({ ...accountError, detail }) : account.rejected(detail),
    );
  }

  /** Saves the turn, and throws if the agent must not start another. Returns the note to deliver, if any. */
  async afterTools({ calls, isMainThread, ended }: Turn): Promise<string | undefined> {
    const { context, checkpointer, file } = this.#options;
    // The hook's request can arrive before the turn's events on stdout.
    while (isMainThread && !calls.every(({ id }) => this.#answered.has(id)))
      await once(this.#events, 'results', { signal: ended });
    await this.#stopTurnTimer();
    await this.#queue;
    if (isMainThread) await context.save(await checkpointer.afterTools(file, calls));

    checkPendingFailure(context);
    if (this.#pendingStop) throw this.#pendingStop;
    context.caller.stopSignal.throwIfAborted();
    checkTurnLimit(context);
    this.#startTurnTimer();
    return isMainThread ? checkpointer.takeNote() : undefined;
  }

  async close(): Promise<void> {
    this.#enqueue(() => this.#record(this.#transcript.flush()));
    await Promise.all([this.#queue, this.#stopTurnTimer()]);
  }

  #enqueue(step: () => Promise<void>): void {
    this.#queue = this.#queue.then(step).catch((error: unknown) => this.#abortController.abort(error));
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
      this.#pendingStop ??= error;
    });
  }

  /** Each turn is timed separately, because a checkpoint saves only the time of finished steps. */
  #startTurnTimer(): void {
    this.#turnTimer = this.#options.context.caller.timed(() => once(this.#events, 'turn-end'));
  }

  async #stopTurnTimer(): Promise<void> {
    this.#events.emit('turn-end');
    await this.#turnTimer;
  }
}
