import { encodeJson } from '../../jobs/encoded.ts';
import type { JobError } from '../../jobs/job.ts';
import { AttemptEnded } from '../../jobs/outcome.ts';
import type { Progress } from '../../jobs/progress.ts';
import type { Entry } from '../../jobs/transcript.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';
import { type JobRecord, jsonIn, numberIn } from '../records.ts';
import type { Jobs, StoredSnapshot } from './jobs.ts';
import type { Claim } from './queue.ts';

export type PendingFailure = Omit<JobError, 'at'>;

/** What one checkpoint adds or replaces. It is saved whole or not at all. */
export interface Checkpoint {
  entries?: Entry[];
  snapshot?: StoredSnapshot;
  progress?: Progress;
  /** Words that the agent must hear before it goes on. Null says that it now has. */
  note?: string | null;
  /** Why the agent must stop here. It is saved with its cause, so that a crash cannot let a refused run go on. */
  pendingFailure?: PendingFailure;
  /** A turn that is half done while children run, as its runner likes. Null says that it is whole. */
  delegation?: object | null;
  /** Records that a runner keeps for itself, such as another program's session. */
  state?: { append: string[] } | { replace: string[] };
  workedMs?: number;
}

/** One attempt's view of what its job has saved, and its only way to save more. */
export class Journal {
  /** The model's saved replies, over the job's whole life. */
  turns: number;
  /** The turns that went before the last retry of a dead job, which do not count against `max_turns`. */
  readonly spentTurns: number;
  /** Working time up to the last checkpoint, of an attempt that waited or moved. Work that was cut short is free. */
  readonly workedMs: number;
  note: string | undefined;
  pendingFailure: PendingFailure | undefined;
  delegation: object | undefined;
  /** The id of the snapshot that a child was given by its parent. */
  readonly inherited: string | undefined;

  readonly #context: StoreContext;
  readonly #jobs: Jobs;
  readonly #claim: Claim;
  readonly #conversationAt: number;
  #length: number;
  #revision: number;
  #saving = Promise.resolve();

  constructor(context: StoreContext, jobs: Jobs, claim: Claim, record: JobRecord) {
    this.#context = context;
    this.#jobs = jobs;
    this.#claim = claim;
    this.#conversationAt = numberIn(record, 'conversation_at');
    this.#length = numberIn(record, 'entries');
    this.#revision = numberIn(record, 'revision');
    this.turns = numberIn(record, 'turns');
    this.spentTurns = numberIn(record, 'spent_turns');
    this.workedMs = numberIn(record, 'worked_ms');
    this.note = record.note;
    this.pendingFailure = jsonIn(record, 'verdict');
    this.delegation = jsonIn(record, 'delegation');
    this.inherited = record.inherited;
  }

  /** The entries of the conversation that was open when the attempt began, from its `start`. */
  async conversation(): Promise<Entry[]> {
    const limit = this.#length - this.#conversationAt;
    return limit === 0
      ? []
      : (await this.#jobs.transcript(this.#claim.id, { after: this.#conversationAt, limit })).items;
  }

  async snapshot(): Promise<StoredSnapshot | undefined> {
    return this.#revision === 0 && !this.inherited ? undefined : this.#jobs.snapshot(this.#claim.id);
  }

  async state(): Promise<string[]> {
    return this.#revision === 0 ? [] : this.#context.redis.lrange(key('job', this.#claim.id, 'state'), 0, -1);
  }

  /** No conversation is open. */
  get isEmpty(): boolean {
    return this.#length === this.#conversationAt;
  }

  /** Settles once every checkpoint so far is saved, and fails if one could not be. */
  get saved(): Promise<void> {
    return this.#saving;
  }

  /**
   * Fails with `AttemptOver` if the attempt has lost the job. Checkpoints are saved in the order of the calls, and none
   * after one that failed. The fields above take each up at once.
   */
  save({
    entries = [],
    snapshot,
    progress,
    note,
    pendingFailure,
    delegation,
    state,
    workedMs,
  }: Checkpoint): Promise<void> {
    const replies = entries.filter((entry) => entry.type === 'reply').length;
    const start = entries.findLastIndex((entry) => entry.type === 'start');
    const progressJson = progress && JSON.stringify(progress);
    const fields = {
      entries: this.#length + entries.length,
      turns: replies > 0 ? this.turns + replies : undefined,
      conversation_at: start >= 0 ? this.#length + start : undefined,
      progress: progressJson,
      note: note === null ? false : note?.toWellFormed(),
      verdict: pendingFailure && JSON.stringify(pendingFailure),
      delegation: delegation === null ? false : delegation && JSON.stringify(delegation),
      worked_ms: workedMs,
    };
    const events = [];
    if (replies > 0) events.push({ type: 'job.turn', data: JSON.stringify({ turns: fields.turns }) });
    if (progress)
      events.push({ type: 'job.progress', data: JSON.stringify({ next_action: progress.next_action.slice(0, 200) }) });

    const own = !state ? [] : 'replace' in state ? state.replace : state.append;
    const at = new Date().toISOString();
    const args = {
      id: this.#claim.id,
      fence: this.#claim.fence,
      revision: ++this.#revision,
      fields,
      events,
      snapshot_id: snapshot?.id,
      state_lines: own.length,
      resets_state: state && 'replace' in state,
    };
    const lines = entries.map((entry) => encodeJson({ at, ...entry }));

    this.#length = fields.entries;
    this.turns += replies;
    this.pendingFailure ??= pendingFailure;
    if (delegation !== undefined) this.delegation = delegation ?? undefined;
    if (note !== undefined) this.note = note ?? undefined;
    return this.#send(args, [snapshot?.data ?? '', ...lines, ...own]);
  }

  #send(args: object, blobs: (string | Buffer)[]): Promise<void> {
    this.#saving = this.#saving.then(async () => {
      const isOwner = await this.#context.run<boolean>('jobs/checkpoint', args, ...blobs);
      if (!isOwner) throw new AttemptEnded({ kind: 'revoked' });
    });
    return this.#saving;
  }
}
