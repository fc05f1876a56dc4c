import type { Checkpoint } from '../../store/jobs/journal.ts';
import { writtenPathsIn } from '../ignored-writes.ts';
import type { RunnerContext } from '../runner.ts';
import { checkScopeViolations, describeUndoneChanges } from '../scope-violations.ts';
import { hasToolResults, type SessionFile } from './session-file.ts';
import { canWrite, type ToolUse } from './tools.ts';

/** Distinguishes Sluice's markers from the session's JSON lines, which are stored in the same list. */
const MARKER_PREFIX = 'sluice ';

/** The runner's state at one checkpoint, stored as JSON. The last marker in the list is the current one. */
interface Marker {
  /** Consecutive writing turns with a scope violation. */
  strayTurns: number;
  /** The final text, if the run has finished. */
  answer?: string;
}

/**
 * Builds checkpoints of Claude Code's session and the files. Call it only while Claude Code is blocked or has exited.
 */
export class SessionCheckpointer {
  readonly #context: RunnerContext;
  #lines: string[];
  #marker: Marker;
  #isNoteDelivered = false;

  constructor(context: RunnerContext, records: string[]) {
    const marker = records.findLast((record) => record.startsWith(MARKER_PREFIX));
    this.#context = context;
    this.#lines = records.filter((record) => !record.startsWith(MARKER_PREFIX));
    this.#marker = marker ? (JSON.parse(marker.slice(MARKER_PREFIX.length)) as Marker) : { strayTurns: 0 };
  }

  get answer(): string | undefined {
    return this.#marker.answer;
  }

  /** The saved session. It ends with a turn's tool results, or with `answer`. */
  get lines(): readonly string[] {
    return this.#lines;
  }

  /**
   * Returns the note to deliver to the agent. The note stays in the journal until the next checkpoint, in case of a
   * crash.
   */
  takeNote(): string | undefined {
    this.#isNoteDelivered = true;
    return this.#context.journal.note;
  }

  /** The checkpoint of a turn whose tools have run. It is empty if that turn is saved already. */
  async afterTools(file: SessionFile, calls: ToolUse[]): Promise<Checkpoint> {
    if (hasToolResults(this.#lines, calls)) return {};
    return this.#checkpoint(await file.waitForToolResults(calls), calls.filter(canWrite));
  }

  /** The checkpoint of a finished run. With it, an interrupted `verify` or landing does not run Claude Code again. */
  async atEnd(file: SessionFile, answer: string): Promise<Checkpoint> {
    return this.#checkpoint(await file.lines(), [], answer);
  }

  async #checkpoint(lines: string[], writes: ToolUse[], answer?: string): Promise<Checkpoint> {
    const { lazyWorkspace, journal, spec } = this.#context;
    const mayHaveWritten = writes.length > 0 || answer !== undefined;
    const { snapshot, undone = [] } = mayHaveWritten ? await lazyWorkspace.captureChanges(writtenPathsIn(writes)) : {};
    let violatingTurns = this.#marker.strayTurns;
    if (mayHaveWritten) violatingTurns = undone.length > 0 ? violatingTurns + 1 : 0;
    const notes = [!this.#isNoteDelivered && journal.note, describeUndoneChanges(undone, spec.scope)];

    const saved = this.#lines;
    this.#lines = lines;
    this.#marker = { strayTurns: violatingTurns, answer };
    this.#isNoteDelivered = false;
    const marker = MARKER_PREFIX + JSON.stringify(this.#marker);
    // Claude Code usually appends, but it removes lines when it retries an interrupted reply.
    const isAppendOnly = saved.every((line, i) => line === lines[i]);
    return {
      runnerState: isAppendOnly ? { append: [...lines.slice(saved.length), marker] } : { replace: [...lines, marker] },
      snapshot,
      note: notes.filter(Boolean).join('\n\n') || null,
      pendingFailure: checkScopeViolations(undone, violatingTurns),
    };
  }
}
