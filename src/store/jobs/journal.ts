import { encodeJson, encodeValue } from '../../jobs/conversation/encoded.ts';
import { openingOf } from '../../jobs/conversation/shared-prefix.ts';
import { type Entry, REVIEWER, type StartEntry } from '../../jobs/conversation/transcript.ts';
import type { JobError } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { Progress } from '../../jobs/progress.ts';
import type { StoreContext } from '../context.ts';
import { key, STORED_JOB_FIELDS } from '../keys.ts';
import type { Page } from '../pages.ts';
import { type JobRecord, jsonIn, numberIn, specOf } from '../records.ts';
import type { Jobs, StoredSnapshot } from './jobs.ts';
import { type PipelineChanges, type PipelineState, pipelineFields, pipelineStateIn } from './pipeline-state.ts';
import type { FencedJobId } from './queue.ts';
import { compressTail, type Tail } from './transcripts.ts';

export type PendingFailure = Omit<JobError, 'at'>;

/** Holds what one checkpoint adds or replaces. It is saved atomically. */
export interface Checkpoint {
  entries?: Entry[];
  snapshot?: StoredSnapshot;
  progress?: Progress;
  /** A message for the agent's next turn. Null means that the agent has now received it. */
  note?: string | null;
  /**
   * This failure will end the attempt. It is saved with its cause, so that a crash cannot erase it.
   */
  pendingFailure?: PendingFailure;
  /** The runner's own record of a turn that is waiting for children. Null means that the turn is complete. */
  delegation?: object | null;
  /** Lines that a runner keeps for itself, such as another program's session. */
  runnerState?: { append: string[] } | { replace: string[] };
  pipeline?: PipelineChanges;
  workedMs?: number;
}

/**
 * Entries are compressed when this many characters have been saved, and when the attempt ends. A larger block compresses
 * better, but the worker keeps its entries in memory, and reading one entry decompresses all of them.
 */
const BLOCK_LENGTH = 2 ** 20;
/** A whole transcript that is shorter than this stays as it is. Compressing it would add a tenth to a short job's CPU time. */
const MIN_COMPRESSED_LENGTH = 32 * 1024;

/** Redis stores text, and converting numbers here spares its single thread that work on every turn. */
function numbersAsText(fields: Record<string, unknown>): object {
  const stored: Record<string, unknown> = {};
  for (const name in fields) {
    const value = fields[name];
    if (value !== undefined) stored[name] = typeof value === 'number' ? String(value) : value;
  }
  return stored;
}

/** Gives one attempt what its job has saved, and is the attempt's only way to save more. */
export class Journal {
  /** Counts the model's saved replies over the job's whole life, apart from the reviewer's. */
  turns: number;
  /** Counts the turns before the last retry of a dead job. They do not count against `max_turns`. */
  readonly turnsBeforeRetry: number;
  /**
   * This is the working time up to the last checkpoint, carried over after a wait or a change of worker. Work after
   * that checkpoint does not count.
   */
  readonly workedMs: number;
  note: string | undefined;
  pendingFailure: PendingFailure | undefined;
  delegation: object | undefined;
  readonly pipeline: PipelineState;
  /** The id of the snapshot that a child inherited from its parent. */
  readonly inherited: string | undefined;

  readonly #context: StoreContext;
  readonly #jobs: Jobs;
  readonly #claim: FencedJobId;
  readonly #record: JobRecord;
  #tail: Tail;
  #tailLength = 0;
  #conversationAt: number;
  #length: number;
  #revision: number;
  /** If false, the job is known to have no snapshot, which spares a round trip. */
  #mayHaveSnapshot: boolean;
  #saving = Promise.resolve();

  constructor(context: StoreContext, jobs: Jobs, claim: FencedJobId, record: JobRecord) {
    this.#context = context;
    this.#jobs = jobs;
    this.#claim = claim;
    this.#conversationAt = numberIn(record, 'conversation_at');
    this.#length = numberIn(record, 'entries');
    this.#record = record;
    this.#tail = { from: this.#length, lines: [], sharedTexts: new Set() };
    this.#revision = numberIn(record, 'revision');
    this.turns = numberIn(record, 'turns');
    this.turnsBeforeRetry = numberIn(record, 'spent_turns');
    this.workedMs = numberIn(record, 'worked_ms');
    this.note = record.note;
    this.pendingFailure = jsonIn(record, STORED_JOB_FIELDS.pending_failure);
    this.delegation = jsonIn(record, 'delegation');
    this.pipeline = pipelineStateIn(record);
    this.inherited = record.inherited;
    this.#mayHaveSnapshot = this.#revision > 0 || this.inherited !== undefined;
  }

  /** Returns the agent's open conversation, from its `start` entry. */
  async conversation(): Promise<Entry[]> {
    return (await this.entriesFrom(this.#conversationAt)).filter(({ subagent }) => subagent !== REVIEWER);
  }

  async entriesFrom(position: number): Promise<Entry[]> {
    const [entries, end] = [[] as Entry[], this.#length];
    for (let after: number | undefined = position; after !== undefined && after < end; ) {
      const page: Page<Entry> = await this.#jobs.transcript(this.#claim.id, { after, limit: end - after });
      entries.push(...page.items);
      after = page.next;
    }
    return entries;
  }

  async snapshot(): Promise<StoredSnapshot | undefined> {
    return this.#mayHaveSnapshot ? this.#jobs.snapshot(this.#claim.id) : undefined;
  }

  async runnerState(): Promise<string[]> {
    return this.#revision === 0 ? [] : this.#context.redis.lrange(key('job', this.#claim.id, 'state'), 0, -1);
  }

  /** The position that the next entry gets. */
  get length(): number {
    return this.#length;
  }

  /** Whether no conversation is open. */
  get isEmpty(): boolean {
    return this.#length === this.#conversationAt;
  }

  /** Resolves when every checkpoint so far is saved, and rejects if one of them failed. */
  get saved(): Promise<void> {
    return this.#saving;
  }

  /**
   * Saves a checkpoint. It rejects with `AttemptEnded` if the attempt has lost the job. Checkpoints are saved in the
   * order of the calls, and none is saved after one has failed. The fields of this object change at once.
   */
  save({
    entries = [],
    snapshot,
    progress,
    note,
    pendingFailure,
    delegation,
    runnerState,
    pipeline,
    workedMs,
  }: Checkpoint): Promise<void> {
    const isReview = entries[0]?.subagent === REVIEWER;
    const replies = isReview ? 0 : entries.filter((entry) => entry.type === 'reply').length;
    const start = isReview ? -1 : entries.findLastIndex((entry) => entry.type === 'start');
    // A reviewer can see a transform's work before the agent has begun, and its entries open no conversation.
    const opensAt = start >= 0 ? this.#length + start : isReview && this.isEmpty && this.#length + entries.length;
    // A candidate is out of date once the agent has been told something, or has heard it.
    const pipelineChanges = note !== undefined && this.pipeline.candidate ? { candidate: null, ...pipeline } : pipeline;
    const progressJson = progress && JSON.stringify(progress);
    const fields = {
      entries: this.#length + entries.length,
      turns: replies > 0 ? this.turns + replies : undefined,
      conversation_at: opensAt === false ? undefined : opensAt,
      progress: progressJson,
      note: note === null ? false : note?.toWellFormed(),
      [STORED_JOB_FIELDS.pending_failure]: pendingFailure && JSON.stringify(pendingFailure),
      delegation: delegation === null ? false : delegation && JSON.stringify(delegation),
      worked_ms: workedMs,
      ...(pipelineChanges && pipelineFields(pipelineChanges)),
    };
    const events = [];
    if (replies > 0) events.push({ type: 'job.turn', data: JSON.stringify({ turns: fields.turns }) });
    if (progress)
      events.push({ type: 'job.progress', data: JSON.stringify({ next_action: progress.next_action.slice(0, 200) }) });

    const stateLines = !runnerState ? [] : 'replace' in runnerState ? runnerState.replace : runnerState.append;
    const at = new Date().toISOString();
    const args = {
      id: this.#claim.id,
      fence: this.#claim.fence,
      revision: ++this.#revision,
      fields: numbersAsText(fields),
      events,
      snapshot_id: snapshot?.id,
      state_lines: stateLines.length,
      resets_state: runnerState && 'replace' in runnerState,
    };
    const lines = entries.map((entry) => encodeJson({ at, ...entry }));

    this.#length = fields.entries;
    this.#conversationAt = fields.conversation_at ?? this.#conversationAt;
    this.turns += replies;
    this.#mayHaveSnapshot ||= snapshot !== undefined;
    for (const [name, value] of Object.entries(pipelineChanges ?? {}))
      Object.assign(this.pipeline, { [name]: value ?? undefined });
    this.pendingFailure ??= pendingFailure;
    if (delegation !== undefined) this.delegation = delegation ?? undefined;
    if (note !== undefined) this.note = note ?? undefined;
    const saved = this.#send(args, [snapshot?.data ?? '', ...lines, ...stateLines]);
    this.#extendTail(entries, lines);
    return saved;
  }

  /** Compresses the entries that are saved and not yet compressed. It never fails, because they are safe either way. */
  compress(): Promise<void> {
    const tail = this.#tail;
    const isShort = tail.from === 0 && this.#tailLength < MIN_COMPRESSED_LENGTH;
    if (tail.lines.length === 0 || isShort) return this.#saving.catch(() => {});
    [this.#tail, this.#tailLength] = [{ from: this.#length, lines: [], sharedTexts: new Set() }, 0];
    const { run, log } = this.#context;
    this.#saving = this.#saving.then(() =>
      compressTail(run, this.#claim, tail).catch((err: unknown) =>
        log.warn({ err, job_id: this.#claim.id }, 'Could not compress a transcript'),
      ),
    );
    return this.#saving.catch(() => {});
  }

  #extendTail(entries: Entry[], lines: string[]): void {
    for (const line of lines) {
      this.#tail.lines.push(line);
      this.#tailLength += line.length;
    }
    for (const entry of entries)
      if (entry.type === 'start' && this.#record.batch_id)
        for (const text of this.#sharedTextsOf(entry)) this.#tail.sharedTexts.add(text);
    if (this.#tailLength >= BLOCK_LENGTH) void this.compress();
  }

  /** Returns the system prompt, the tools and the shared start of the first message, as they are in the entry's JSON. */
  #sharedTextsOf({ system, tools, shared_prefix_lengths: lengths }: StartEntry): string[] {
    const prefix = lengths?.length ? openingOf(specOf(this.#record)).slice(0, lengths.at(-1)) : '';
    return [encodeValue(system), encodeValue(tools), encodeValue(prefix).slice(1, -1)];
  }

  #send(args: object, blobs: (string | Buffer)[]): Promise<void> {
    this.#saving = this.#saving.then(async () => {
      const isOwner = await this.#context.run<boolean>('jobs/checkpoint', args, ...blobs);
      if (!isOwner) throw new AttemptEnded({ kind: 'revoked' });
    });
    return this.#saving;
  }
}
