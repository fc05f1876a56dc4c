import type { Api } from '../../jobs/conversation/conversation.ts';
import { type Entry, REVIEWER } from '../../jobs/conversation/transcript.ts';
import { settingsIn } from '../../jobs/fields/settings.ts';
import type { Review } from '../../jobs/job.ts';
import { onReviewModel } from '../../jobs/model-choice.ts';
import { routesOf } from '../../jobs/routes.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import { runLoop } from '../builtin/loop.ts';
import type { Role } from '../builtin/role.ts';
import type { RunnerContext } from '../runner.ts';
import { glob } from '../tools/glob.ts';
import { grep } from '../tools/grep.ts';
import { readFile } from '../tools/read-file.ts';
import { submitReview } from '../tools/submit-review.ts';
import { specOf } from '../tools/toolbox.ts';
import { SYSTEM_PROMPT } from './prompt.ts';

/** A review is bounded by its turns, and does not count against the job's `timeout_seconds`. */
const MAX_TURNS = 30;

const TOOLS = [readFile, glob, grep, submitReview];

/** A read-only conversation on the built-in loop. Its entries go in the job's transcript, marked as the reviewer's. */
export class Reviewer {
  readonly #author: RunnerContext;
  readonly #spec: JobSpec;
  readonly #caller: RunnerContext['caller'];

  constructor(author: RunnerContext) {
    const chosen = onReviewModel(author.baseSpec);
    const { agent, priority, fallback, default_output_cap, repo, setup } = chosen;
    this.#author = author;
    this.#spec = {
      ...settingsIn(chosen),
      agent,
      priority,
      fallback,
      default_output_cap,
      repo,
      setup,
      max_turns: MAX_TURNS,
      changes: 'optional',
      prompt: '',
    };
    this.#caller = {
      ...author.caller,
      isReviewer: true,
      routes: routesOf(this.#spec),
      hasStarted: () => true,
      timed: (work) => work(),
    };
  }

  /** Identifies the model, so that a saved conversation is resumed only by the one that began it. */
  get model(): string[] {
    const { provider, model, effort = '' } = this.#spec;
    return [provider, model, effort];
  }

  get contextTokens(): number | undefined {
    return this.#author.gate.describe(this.#caller).contextTokens;
  }

  /**
   * Runs the conversation that starts at `position` in the transcript, or resumes it. Returns undefined if the model
   * ends without a verdict, even after a reminder.
   */
  async review(message: string, position: number): Promise<Review | undefined> {
    const { journal, gate } = this.#author;
    const { api } = gate.describe(this.#caller);
    const saved = (await journal.entriesFrom(position)).filter(({ subagent }) => subagent === REVIEWER);
    const role: Role = {
      start: async () => ({
        type: 'start',
        api,
        system: SYSTEM_PROMPT,
        tools: TOOLS.map(specOf),
        messages: historyOf(api).userMessage(message),
      }),
      tools: TOOLS,
      remindersFor: async ({ data }) =>
        data ? [] : [{ kind: 'no_result', text: 'Give your verdict by calling submit_review.' }],
    };
    const context = this.#contextFor({ ...this.#spec, prompt: message }, api, saved);
    const { text, data } = await runLoop(context, role, saved).finally(() => journal.saved);
    return data && { approved: data.approved === true, reason: text };
  }

  /** The reviewer counts its own turns, and neither sees nor changes the author's note or pending failure. */
  #contextFor(spec: JobSpec, api: Api, saved: Entry[]): RunnerContext {
    const author = this.#author;
    const repliesIn = (entries: Entry[]): number => entries.filter(({ type }) => type === 'reply').length;
    const journal: RunnerContext['journal'] = {
      turns: repliesIn(saved),
      turnsBeforeRetry: 0,
      note: undefined,
      pendingFailure: undefined,
      delegation: undefined,
      pipeline: {},
      isEmpty: saved.length === 0,
      length: saved.length,
      saved: author.journal.saved,
      conversation: async () => saved,
      entriesFrom: async (position) => saved.slice(position),
      runnerState: async () => [],
    };
    return {
      ...author,
      spec,
      caller: this.#caller,
      promptContext: author.promptContextOf(spec),
      journal,
      save({ entries = [], pendingFailure }) {
        journal.turns += repliesIn(entries);
        journal.pendingFailure ??= pendingFailure;
        return author.save({ entries: entries.map((entry) => ({ ...entry, subagent: REVIEWER, api })) });
      },
    };
  }
}
