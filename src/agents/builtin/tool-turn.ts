import type { ToolCall } from '../../jobs/conversation.ts';
import type { Checkpoint, PendingFailure } from '../../store/jobs/journal.ts';
import type { RunnerContext } from '../runner.ts';
import { checkScopeViolations, describeUndoneChanges } from '../scope-violations.ts';
import type { ToolOutput } from '../tools/tool.ts';
import { BUILTIN_TOOLS, runTool } from '../tools/toolbox.ts';
import { STOP_AT, stepOf, WARN_AT } from './loop-guard.ts';
import type { Thread } from './thread.ts';

/** What a reply's calls have come to so far. It is saved as it stands while children run. */
interface Turn {
  outputs: ToolOutput[];
  filesChanged: boolean;
  /** The paths outside the scope that were put back. Absent if no call could write. */
  undone?: string[];
}

/** What the turn has yet to save. */
type Unsaved = Pick<Checkpoint, 'snapshot' | 'progress'>;

const warning = (repeats: number): string =>
  `Warning: you have repeated the same call ${repeats} times with the same result, and no file has changed. ` +
  `This looks like a loop. Do something different, or the job is stopped at ${STOP_AT}.`;

/** Runs a reply's tool calls, and saves their results with the files as one checkpoint. */
export async function runTools(context: RunnerContext, thread: Thread, calls: ToolCall[]): Promise<void> {
  const { spec, journal, lazyWorkspace, stopwatch, redact } = context;
  // Left to the first tool, the checkout and `setup` would be on the agent's clock.
  if (spec.repo || spec.setup) await lazyWorkspace.open();
  const resumed = journal.delegation as Turn | undefined;
  const [turn, unsaved] = resumed
    ? [resumed, {}]
    : await stopwatch.time('tools', () => runCalls(context, thread, calls));
  const rest = turn.outputs.some((output) => output.task) ? await delegate(context, turn, unsaved) : unsaved;

  const { outputs, filesChanged, undone } = turn;
  const results = calls.map(({ id }, i) => ({
    id,
    content: redact(outputs[i]?.content ?? ''),
    isError: outputs[i]?.isError ?? false,
  }));
  const steps = calls.map(({ name, input }, i) =>
    stepOf([name, input], outputs[i]?.content ?? '', { idle: outputs[i]?.progress !== undefined }),
  );
  const repeats = thread.guard.observe(steps, filesChanged);
  const notes = [describeUndoneChanges(undone ?? [], spec.scope), repeats >= WARN_AT && warning(repeats)];
  const messages = thread.history.toolResults(results, notes.filter(Boolean).join('\n\n') || undefined);

  await thread.append(
    {
      type: 'input',
      messages,
      steps,
      files_changed: filesChanged,
      strayed: undone && undone.length > 0,
    },
    {
      delegation: journal.delegation && null,
      pendingFailure:
        gaveUp(outputs) ?? checkScopeViolations(undone ?? [], thread.strayTurns + 1) ?? looped(calls, repeats),
      ...rest,
    },
  );
}

async function runCalls(
  { lazyWorkspace, caller, signal }: RunnerContext,
  thread: Thread,
  calls: ToolCall[],
): Promise<[Turn, Unsaved]> {
  const offered = BUILTIN_TOOLS.filter((tool) => thread.conversation.tools.some(({ name }) => name === tool.name));
  const place = async () => {
    const { workspace, shell } = await lazyWorkspace.open();
    return { root: workspace.root, shell };
  };
  const outputs: ToolOutput[] = [];
  for (const call of calls) outputs.push(await caller.timed(() => runTool(offered, call, { place, signal })));

  const mayHaveWritten = calls.some((call) => offered.some((tool) => tool.writes && tool.name === call.name));
  const { snapshot, undone } = mayHaveWritten ? await lazyWorkspace.changes() : {};
  const progress = outputs.findLast((output) => output.progress)?.progress;
  return [
    { outputs, filesChanged: snapshot !== undefined, undone },
    { snapshot, progress },
  ];
}

/** Runs the turn's `task` calls, in as many waves as their scopes need. Each wave ends the attempt while it waits. */
async function delegate(
  { children, lazyWorkspace, save, redact }: RunnerContext,
  turn: Turn,
  unsaved: Unsaved,
): Promise<Unsaved> {
  for (let rest = unsaved; ; rest = {}) {
    if (turn.outputs.some((output) => output.childId)) {
      await children.gather(turn.outputs);
      const { snapshot, undone } = await lazyWorkspace.changes();
      rest = { snapshot };
      turn.filesChanged ||= snapshot !== undefined;
      if (undone.length > 0) turn.undone = [...(turn.undone ?? []), ...undone];
    }
    if (!children.chooseNext(turn.outputs)) return rest;

    // Children start from the saved files, so there must be some even if the agent has changed nothing.
    const snapshot =
      rest.snapshot ?? ((await lazyWorkspace.saved()) ? undefined : (await lazyWorkspace.changes()).snapshot);
    for (const output of turn.outputs) output.content = redact(output.content);
    await save({ ...rest, snapshot, delegation: turn });
  }
}

function gaveUp(outputs: ToolOutput[]): PendingFailure | undefined {
  const message = outputs.find((output) => output.gaveUp !== undefined)?.gaveUp;
  return message === undefined ? undefined : { reason: 'blocked', message };
}

function looped(calls: ToolCall[], repeats: number): PendingFailure | undefined {
  if (repeats < STOP_AT) return undefined;
  const names = [...new Set(calls.map((call) => call.name))].join(', ');
  const message = `The agent repeated ${names} ${repeats} times with the same result and no change to the files.`;
  return { reason: 'loop_detected', message };
}
