import type { Checkpoint } from '../../store/jobs/journal.ts';
import type { RunnerContext } from '../runner.ts';
import { checkScopeViolations, describeUndoneChanges } from '../scope-violations.ts';
import { hasToolResults, type SessionFile } from './session-file.ts';
import { canWrite, type ToolUse } from './tools.ts';

/** Tells Sluice's own records from the session's lines, which are JSON. */
const MARKER_PREFIX = 'sluice ';

/** Where a session stood at one checkpoint. The last one saved holds. */
interface Marker {
  strayTurns: number;
  /** Its final text, if it had finished. */
  answer?: string;
}

/** Makes checkpoints of Claude Code's session together with the files. It must be called only while neither changes. */
export class SessionCheckpointer {
  readonly #context: RunnerContext;
  #lines: string[];
  #marker: Marker;
  #noteIsTold = false;

  constructor(context: RunnerContext, records: string[]) {
    const marker = records.findLast((record) => record.startsWith(MARKER_PREFIX));
    this.#context = context;
    this.#lines = records.filter((record) => !record.startsWith(MARKER_PREFIX));
    this.#marker = marker ? (JSON.parse(marker.slice(MARKER_PREFIX.length)) as Marker) : { strayTurns: 0 };
  }

  get answer(): string | undefined {
    return this.#marker.answer;
  }

  /** The session as it was saved. It ends with a turn's tool results, or else with `answer`. */
  get lines(): readonly string[] {
    return this.#lines;
  }

  /** The words that the agent must hear. They stay in the journal until the next checkpoint shows that it has. */
  takeNote(): string | undefined {
    this.#noteIsTold = true;
    return this.#context.journal.note;
  }

  /** The checkpoint of a turn whose tools have run. It is empty if that turn is saved already. */
  async afterTools(file: SessionFile, calls: ToolUse[]): Promise<Checkpoint> {
    if (hasToolResults(this.#lines, calls)) return {};
    return this.#checkpoint(await file.waitForToolResults(calls), calls.some(canWrite));
  }

  /** The checkpoint of a finished run, which spares it being asked again if `verify` or the landing is cut short. */
  async atEnd(file: SessionFile, answer: string): Promise<Checkpoint> {
    return this.#checkpoint(await file.lines(), true, answer);
  }

  async #checkpoint(lines: string[], mayHaveWritten: boolean, answer?: string): Promise<Checkpoint> {
    const { lazyWorkspace, journal, spec } = this.#context;
    const { snapshot, undone = [] } = mayHaveWritten ? await lazyWorkspace.captureChanges() : {};
    const strays = undone.length > 0;
    const strayTurns = strays ? this.#marker.strayTurns + 1 : mayHaveWritten ? 0 : this.#marker.strayTurns;
    const notes = [!this.#noteIsTold && journal.note, describeUndoneChanges(undone, spec.scope)];

    const saved = this.#lines;
    this.#lines = lines;
    this.#marker = { strayTurns, answer };
    this.#noteIsTold = false;
    const marker = MARKER_PREFIX + JSON.stringify(this.#marker);
    // Claude Code mostly appends, but takes lines back when it asks again for a reply that broke off.
    const isAppendOnly = saved.every((line, i) => line === lines[i]);
    return {
      state: isAppendOnly ? { append: [...lines.slice(saved.length), marker] } : { replace: [...lines, marker] },
      snapshot,
      note: notes.filter(Boolean).join('\n\n') || null,
      pendingFailure: checkScopeViolations(undone, strayTurns),
    };
  }
}
