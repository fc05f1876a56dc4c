import type { Answer } from '../../jobs/answer.ts';
import type { ToolCall } from '../../jobs/conversation/conversation.ts';
import type { Checkpoint, PendingFailure } from '../../store/jobs/journal.ts';
import { describeIgnoredWrites, writtenPathsIn } from '../ignored-writes.ts';
import type { RunnerContext } from '../runner.ts';
import { checkScopeViolations, describeUndoneChanges } from '../scope-violations.ts';
import { SUBMIT_RESULT } from '../tools/submit-result.ts';
import type { Tool, ToolOutput } from '../tools/tool.ts';
import { runTool } from '../tools/toolbox.ts';
import { STOP_AT, stepDigest, WARN_AT } from './loop-guard.ts';
import type { Thread } from './thread.ts';

/**
 * The results of a reply's tool calls so far. While subagents run it is stored as `delegation`, so its keys are fixed.
 */
interface ToolTurn {
  outputs: ToolOutput[];
  filesChanged: boolean;
  /** The paths whose changes were undone. Absent if no call could write. */
  undone?: string[];
  /** The files that the calls wrote, and that git ignores. */
  ignored?: string[];
}

/** The parts of the turn's checkpoint that are not saved yet. */
type Unsaved = Pick<Checkpoint, 'snapshot' | 'progress'>;

const loopWarning = (repeats: number): string =>
  `Warning: you have repeated the same call ${repeats} times with the same result, and no file has changed. ` +
  `This looks like a loop. Do something different, or the job is stopped at ${STOP_AT}.`;

/** Runs a reply's tool calls, and saves their results with the files as one checkpoint. */
export async function runTools(
  context: RunnerContext,
  tools: Tool[],
  thread: Thread,
  { text, calls }: { text: string; calls: ToolCall[] },
): Promise<void> {
  const { spec, journal, lazyWorkspace, stopwatch, redact } = context;
  // Open the workspace now. If the first tool opened it, the checkout and `setup` would count against the timeout.
  if (spec.repo || spec.setup) await lazyWorkspace.open();
  const offered = tools.filter((tool) => thread.conversation.tools.some(({ name }) => name === tool.name));
  const resumed = journal.delegation as ToolTurn | undefined;
  const [turn, unsaved] = resumed
    ? [resumed, {}]
    : await stopwatch.time('tools', () => runToolCalls(context, offered, calls));
  const rest = turn.outputs.some((output) => output.task) ? await runSubagents(context, turn, unsaved) : unsaved;

  const { outputs, filesChanged, undone, ignored = [] } = turn;
  const results = calls.map(({ id }, i) => ({
    id,
    content: redact(outputs[i]?.content ?? ''),
    isError: outputs[i]?.isError ?? false,
  }));
  const steps = calls.map((call, i) => toolCallDigest(call, outputs[i]));
  const repeats = thread.guard.observe(steps, filesChanged);
  const notes = [
    describeUndoneChanges(undone ?? [], spec.scope),
    describeIgnoredWrites(ignored),
    repeats >= WARN_AT && loopWarning(repeats),
  ];
  const messages = thread.history.toolResults(results, notes.filter(Boolean).join('\n\n') || undefined);

  await thread.append(
    {
      type: 'input',
      messages,
      steps,
      files_changed: filesChanged,
      strayed: undone && undone.length > 0,
      answer: answerIn(turn, text),
    },
    {
      delegation: journal.delegation && null,
      pendingFailure:
        checkGaveUp(outputs) ??
        checkScopeViolations(undone ?? [], thread.violatingTurns + 1) ??
        checkLoop(calls, repeats),
      ...rest,
    },
  );
}

async function runToolCalls(
  { lazyWorkspace, caller, signal }: RunnerContext,
  offered: Tool[],
  calls: ToolCall[],
): Promise<[ToolTurn, Unsaved]> {
  const openWorkspace = async () => {
    const { workspace, shell, writeLog } = await lazyWorkspace.open();
    return { root: workspace.root, shell, writeLog };
  };
  const outputs: ToolOutput[] = [];
  for (const call of calls) outputs.push(await caller.timed(() => runTool(offered, call, { openWorkspace, signal })));

  const writes = calls.filter((call) => offered.some((tool) => tool.writes && tool.name === call.name));
  const { snapshot, undone, ignored } =
    writes.length > 0 ? await lazyWorkspace.captureChanges(writtenPathsIn(writes)) : {};
  const progress = outputs.findLast((output) => output.progress)?.progress;
  return [
    { outputs, filesChanged: snapshot !== undefined, undone, ignored },
    { snapshot, progress },
  ];
}

/** Runs the turn's `task` calls in groups whose scopes do not overlap. The attempt ends while each group runs. */
async function runSubagents(
  { children, lazyWorkspace, save, redact }: RunnerContext,
  turn: ToolTurn,
  unsaved: Unsaved,
): Promise<Unsaved> {
  for (let rest = unsaved; ; rest = {}) {
    if (turn.outputs.some((output) => output.childId)) {
      await children.runAssigned(turn.outputs);
      const { snapshot, undone } = await lazyWorkspace.captureChanges();
      rest = { snapshot };
      turn.filesChanged ||= snapshot !== undefined;
      if (undone.length > 0) turn.undone = [...(turn.undone ?? []), ...undone];
    }
    if (!children.assignNextGroup(turn.outputs)) return rest;

    // Children start from the parent's snapshot, so one must exist even if the parent has changed nothing.
    const snapshot =
      rest.snapshot ??
      ((await lazyWorkspace.savedSnapshot()) ? undefined : (await lazyWorkspace.captureChanges()).snapshot);
    for (const output of turn.outputs) output.content = redact(output.content);
    await save({ ...rest, snapshot, delegation: turn });
  }
}

/** Every rejected result counts as the same step, so that varying the bad data is a loop too. */
const toolCallDigest = ({ name, input }: ToolCall, output: ToolOutput | undefined): string =>
  name === SUBMIT_RESULT && output?.isError
    ? stepDigest(name, '')
    : stepDigest([name, input], output?.content ?? '', { idle: output?.progress !== undefined });

/** The turn's answer, if a tool gave one. It does not end the run if the model has yet to hear of a failed call. */
function answerIn({ outputs, undone = [] }: ToolTurn, text: string): Answer | undefined {
  const answers = outputs.flatMap(({ answer }) => answer ?? []);
  if (answers.length === 0 || undone.length > 0 || outputs.some(({ isError }) => isError)) return undefined;
  const answer = Object.assign({}, ...answers) as Answer;
  // Submitted data has no text of its own, so the reply's text describes it.
  return text.trim() && answer.text === JSON.stringify(answer.data) ? { ...answer, text } : answer;
}

function checkGaveUp(outputs: ToolOutput[]): PendingFailure | undefined {
  const message = outputs.find((output) => output.gaveUp !== undefined)?.gaveUp;
  return message === undefined ? undefined : { reason: 'blocked', message };
}

function checkLoop(calls: ToolCall[], repeats: number): PendingFailure | undefined {
  if (repeats < STOP_AT) return undefined;
  if (calls.some(({ name }) => name === SUBMIT_RESULT))
    return { reason: 'invalid_output', message: `${repeats} results of the agent did not fit output_schema.` };
  const names = [...new Set(calls.map((call) => call.name))].join(', ');
  const message = `The agent repeated ${names} ${repeats} times with the same result and no change to the files.`;
  return { reason: 'loop_detected', message };
}
