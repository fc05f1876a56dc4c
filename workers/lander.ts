import type { Session } from '../src/agents/runner.ts';
import type { JobResult } from '../src/jobs/job.ts';
import { AttemptOver, fail } from '../src/jobs/outcome.ts';
import { clip, messageOf } from '../src/jobs/text.ts';
import type { Attempt } from '../src/store/attempts.ts';
import type { Landings } from '../src/store/landings.ts';
import { GitError } from '../src/workspace/errors.ts';
import { targetOf } from '../src/workspace/target.ts';
import type { CommitNote, Snapshot, Target, Workspaces } from '../src/workspace/types.ts';

const ASK_AGAIN_MS = 10_000;

/** Puts each job's work on its branch exactly once, whichever worker dies when. */
export class Lander {
  readonly #landings: Landings;
  readonly #workspaces: Workspaces;
  /** By branch, the last of this worker's jobs in line for it. Racing would only have them merge again and again. */
  readonly #lines = new Map<string, Promise<unknown>>();

  constructor(landings: Landings, workspaces: Workspaces) {
    this.#landings = landings;
    this.#workspaces = workspaces;
  }

  /** Sees through a landing that an earlier attempt had committed to. Undefined if it came to nothing. */
  async finishEarlier(attempt: Attempt): Promise<JobResult | undefined> {
    const target = targetOf(attempt.spec);
    return target && this.#inLine(target, () => this.#clearBranch(attempt, target));
  }

  /** Lands the files of the last checkpoint, so nothing that `verify` left behind goes with them. */
  async land(attempt: Attempt, session: Session, text: string): Promise<JobResult> {
    const snapshot = await session.desk.saved();
    if (!snapshot) return { text, commit: null, files: [] };
    const { workspace } = await session.desk.open();
    const note = commitNoteOf(attempt, text);
    const target = targetOf(attempt.spec);
    if (!target) {
      const prepared = await workspace.prepare(snapshot, note);
      return { text, commit: null, files: prepared.kind === 'ready' ? prepared.proposal.files : [] };
    }

    return this.#inLine(target, async () => {
      for (;;) {
        const landed = await this.#clearBranch(attempt, target);
        if (landed) return landed;
        session.signal.throwIfAborted();

        const prepared = await workspace.prepare(snapshot, note);
        if (prepared.kind === 'empty') return { text, commit: null, files: [] };
        if (prepared.kind === 'landed') return { text, commit: prepared.commit, files: prepared.files };
        if (prepared.kind === 'conflict') return handBackConflict(session, snapshot, prepared.files);
        const { commit, files, data } = prepared.proposal;
        await this.#landings.propose(attempt, target, { commit, files, text }, data);
      }
    }).catch((error: unknown) => {
      if (error instanceof GitError) fail('landing_failed', error.message);
      throw error;
    });
  }

  /** Pushes whatever is pending on the branch, whoever proposed it. Returns the job's result if it has landed. */
  async #clearBranch({ id }: Attempt, target: Target): Promise<JobResult | undefined> {
    for (;;) {
      const { landed, pending } = await this.#landings.status(id, target);
      if (!pending) return landed;

      const pushed = await this.#workspaces
        .push(target, pending)
        .catch((error: unknown) => ({ kind: 'unknown' as const, message: messageOf(error) }));
      if (pushed.kind === 'unknown') {
        // The commit may be on the branch, so the job can neither fail nor try another.
        const detail = clip(`Cannot tell whether a push to ${target.branch} arrived. ${pushed.message}`, 1000);
        throw new AttemptOver({ kind: 'wait', wait: { on: 'backoff', detail, forMs: ASK_AGAIN_MS } });
      }
      await this.#landings.close(target, pending.commit, pushed.kind === 'landed');
      if (pushed.kind === 'refused' && pending.jobId === id) fail('landing_failed', pushed.message);
    }
  }

  #inLine<Result>({ repo, branch }: Target, work: () => Promise<Result>): Promise<Result> {
    const name = `${repo}\0${branch}`;
    const result = (this.#lines.get(name) ?? Promise.resolve()).then(work);
    const last: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#lines.get(name) === last && this.#lines.delete(name));
    this.#lines.set(name, last);
    return result;
  }
}

async function handBackConflict({ desk, save }: Session, snapshot: Snapshot, found: string[]): Promise<never> {
  const { workspace } = await desk.open();
  await workspace.restore(snapshot);
  const files = clip([...new Set([...found, ...(await workspace.rebase())])].join('\n'), 4000);
  const note =
    `Other work reached the branch first, and your workspace now includes it. These files conflict:\n${files}\n\n` +
    'Resolve each so that the changes of both sides survive, remove the conflict markers and any .sluice-conflict ' +
    'notes, and give your final answer again.';
  await save({ snapshot: await desk.changes(), note });
  return fail('merge_conflict', `Its changes conflict with the branch in:\n${files}`);
}

function commitNoteOf({ id, spec }: Attempt, text: string): CommitNote {
  const line = (/\S.*/.exec(spec.prompt)?.[0] ?? '').trim();
  const subject = line.length > 72 ? `${line.slice(0, 71).toWellFormed()}…` : line;
  return { jobId: id, subject, body: clip(text, 8000) };
}
