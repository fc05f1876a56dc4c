import type { StopReason, ToolCall, ToolResult } from '../../jobs/conversation.ts';
import type { ReplyEntry } from '../../jobs/transcript.ts';
import { STAND_IN_REPLY } from '../../providers/dialects.ts';
import type { Verdict } from '../../store/journal.ts';
import type { Session } from '../runner.ts';
import type { ToolOutput } from '../tools/tool.ts';
import { BUILTIN_TOOLS, runTool } from '../tools/toolbox.ts';
import { STOP_AT, stepOf, WARN_AT } from './loop-guard.ts';
import type { Thread } from './thread.ts';

const CUT_OFF = 'Your last reply was cut off, so none of its tool calls ran and it does not count as your answer.';

const NUDGES: Record<StopReason, string> = {
  complete: 'Your last reply was empty. Go on with the task, or give your final answer as text.',
  truncated: `${CUT_OFF} It hit the output limit. Try again in smaller steps, or with a shorter answer.`,
  context_full: `${CUT_OFF} Try again.`,
  paused: 'Go on.',
  refused: 'Your last reply was declined. Go on with the task if you can.',
};

const warning = (repeats: number): string =>
  `Warning: you have repeated the same call ${repeats} times with the same result, and no file has changed. ` +
  `This looks like a loop. Do something different, or the job is stopped at ${STOP_AT}.`;

/** Answers a reply that is not the agent's last word, and saves the answer with the files as one checkpoint. */
export function respond(session: Session, thread: Thread, reply: ReplyEntry): Promise<void> {
  const { text, toolCalls } = thread.read(reply);
  return reply.stop === 'complete' && toolCalls.length > 0
    ? runTools(session, thread, toolCalls)
    : nudge(thread, reply, text);
}

async function runTools(session: Session, thread: Thread, calls: ToolCall[]): Promise<void> {
  const { spec, desk, caller, signal, redact } = session;
  // Left to the first tool, the checkout and `setup` would be on the agent's clock.
  if (spec.repo || spec.setup) await desk.open();
  const offered = BUILTIN_TOOLS.filter((tool) => thread.conversation.tools.some(({ name }) => name === tool.name));
  const place = async () => {
    const { workspace, shell } = await desk.open();
    return { root: workspace.root, shell };
  };

  const outputs: ToolOutput[] = [];
  const results: ToolResult[] = [];
  const steps: string[] = [];
  for (const call of calls) {
    const output = await caller.timed(() => runTool(offered, call, { place, signal }));
    outputs.push(output);
    results.push({ id: call.id, content: redact(output.content), isError: output.isError ?? false });
    steps.push(stepOf([call.name, call.input], output.content, { idle: output.progress !== undefined }));
  }

  const mayHaveWritten = calls.some((call) => offered.some((tool) => tool.writes && tool.name === call.name));
  const snapshot = mayHaveWritten ? await desk.changes() : undefined;
  const repeats = thread.guard.observe(steps, snapshot !== undefined);
  const messages = thread.history.answer(results, repeats >= WARN_AT ? warning(repeats) : undefined);
  const progress = outputs.findLast((output) => output.progress)?.progress;
  await thread.append(
    { type: 'input', messages, steps, files_changed: snapshot !== undefined },
    { snapshot, progress, verdict: verdictOnTools(calls, outputs, repeats) },
  );
}

function verdictOnTools(calls: ToolCall[], outputs: ToolOutput[], repeats: number): Verdict | undefined {
  const gaveUp = outputs.find((output) => output.gaveUp !== undefined)?.gaveUp;
  if (gaveUp !== undefined) return { reason: 'blocked', message: gaveUp };
  if (repeats < STOP_AT) return undefined;
  const names = [...new Set(calls.map((call) => call.name))].join(', ');
  const message = `The agent repeated ${names} ${repeats} times with the same result and no change to the files.`;
  return { reason: 'loop_detected', message };
}

/** The history is left valid even where the job then dies, so that a retry can go on from it. */
async function nudge(thread: Thread, { stop, messages: said }: ReplyEntry, text: string): Promise<void> {
  const steps = [stepOf(stop, '')];
  const repeats = thread.guard.observe(steps, false);
  const messages = [...(said.length === 0 ? [STAND_IN_REPLY] : []), ...thread.history.say(NUDGES[stop])];
  await thread.append({ type: 'input', messages, steps }, { verdict: verdictOnReply(stop, text, repeats) });
}

function verdictOnReply(stop: StopReason, text: string, repeats: number): Verdict | undefined {
  if (stop === 'refused') return { reason: 'refused', message: `The model declined the task. ${text}`.trimEnd() };
  if (repeats < STOP_AT) return undefined;
  const mend = stop === 'truncated' ? 'were cut off. Raise max_output_tokens, or split the task' : 'had nothing usable';
  return { reason: 'loop_detected', message: `${repeats} of the model's replies ${mend}.` };
}
