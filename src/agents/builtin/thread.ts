import type { CompletionResult, PreviousCall } from '../../gate/caller.ts';
import type { Api, Conversation } from '../../jobs/conversation/conversation.ts';
import type { Entry, ReplyEntry, StartEntry } from '../../jobs/conversation/transcript.ts';
import { promptTokens } from '../../jobs/usage.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { History } from '../../providers/types.ts';
import type { Checkpoint } from '../../store/jobs/journal.ts';
import type { RunnerContext } from '../runner.ts';
import { LoopGuard } from './loop-guard.ts';

/** The agent's current conversation, built by applying the transcript's entries in order. */
export class Thread {
  api!: Api;
  conversation!: Conversation;
  /** The conversation's entries, from its `start` entry on. */
  entries: Entry[] = [];
  /** The last entry, if it is a reply of the model. */
  reply: ReplyEntry | undefined;
  previous: PreviousCall | undefined;
  /** The prompt tokens of the first call, which compaction cannot reduce. */
  initialTokens = 0;
  /** Whether the last reply was cut off by the context window. */
  overflowed = false;
  /** Whether any reply in this conversation hit the output cap. */
  wasTruncated = false;
  /** Consecutive turns with a scope violation. Turns that cannot write neither count nor reset it. */
  violatingTurns = 0;
  readonly guard = new LoopGuard();
  readonly #context: RunnerContext;

  private constructor(context: RunnerContext) {
    this.#context = context;
  }

  static resume(context: RunnerContext, entries: (Entry & { at?: string })[]): Thread {
    const thread = new Thread(context);
    for (const entry of entries) {
      thread.#apply(entry, Date.parse(entry.at ?? ''));
      if (entry.type === 'input' && entry.steps) thread.guard.observe(entry.steps, entry.files_changed ?? false);
    }
    return thread;
  }

  static async begin(context: RunnerContext, start: StartEntry): Promise<Thread> {
    const thread = new Thread(context);
    await thread.append(start);
    return thread;
  }

  static replyEntry({ reply, route, tokens }: Extract<CompletionResult, { kind: 'reply' }>): ReplyEntry {
    return { type: 'reply', ...reply, ...route, usage: tokens };
  }

  get history(): History {
    return historyOf(this.api);
  }

  read(reply: ReplyEntry): ReturnType<History['read']> {
    return this.history.read(reply.messages);
  }

  /**
   * Saves entries and applies them. Only the save of a reply is awaited, because nothing may act on an unsaved reply.
   * Other entries reach Redis just before the next call's admission request, which saves a round trip. If such a save
   * fails, `journal.saved` rejects.
   */
  async append(entry: Entry | Entry[], rest: Omit<Checkpoint, 'entries'> = {}): Promise<void> {
    const entries = Array.isArray(entry) ? entry : [entry];
    const saving = this.#context.save({ entries, ...rest });
    if (entries[0]?.type === 'reply') await saving;
    else saving.catch(() => {});
    for (const saved of entries) this.#apply(saved, Date.now());
  }

  #apply(entry: Entry, at: number): void {
    this.reply = entry.type === 'reply' ? entry : undefined;
    if (entry.type === 'start') {
      this.api = entry.api;
      this.entries = [];
      const { system, tools, shared_prefix_lengths } = entry;
      this.conversation = { system, tools, shared_prefix_lengths, messages: [] };
      [this.previous, this.initialTokens, this.overflowed, this.wasTruncated] = [undefined, 0, false, false];
    }
    if (entry.type === 'reply') {
      const { provider, model, usage: tokens } = entry;
      this.previous = { route: { provider, model }, tokens, messages: this.conversation.messages.length, at };
      this.initialTokens ||= promptTokens(tokens);
      this.overflowed = entry.stop === 'context_full';
      this.wasTruncated ||= entry.stop === 'truncated';
    }
    if (entry.type === 'input' && entry.strayed !== undefined)
      this.violatingTurns = entry.strayed ? this.violatingTurns + 1 : 0;
    this.entries.push(entry);
    this.conversation.messages.push(...entry.messages);
  }
}
