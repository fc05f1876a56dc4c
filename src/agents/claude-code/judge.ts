import { relative, resolve } from 'node:path';
import { fail } from '../../jobs/outcome.ts';
import { writableIn } from '../../jobs/scope/scope.ts';
import type { Reason } from '../../jobs/states.ts';
import { truncate } from '../../jobs/text.ts';
import { asObject, asObjects, asString, type Json } from '../../providers/json.ts';
import type { RunnerContext } from '../runner.ts';
import type { Ending } from './cli.ts';
import { commandOf, HOW_TO_INSTALL, identify, isOlderThanTested, TESTED_VERSION } from './program.ts';
import { canWrite } from './tools.ts';

const WHOLE_STOPS = ['end_turn', 'stop_sequence'];
const UNFIT_STATUSES = [400, 404, 413, 422];

/**
 * The final text of a run that finished. Any other run fails the attempt. The exit code cannot tell them apart: it is 0
 * after an interrupt or a denied write, and `subtype` is "success" after an API error.
 */
export async function answerOf(context: RunnerContext, ending: Ending): Promise<string> {
  const { result, exitCode } = ending;
  if (!result) return fail('runner_failed', await explainSilence(context, ending));
  const text = asString(result.result);
  const hasFinished =
    exitCode === 0 &&
    result.is_error === false &&
    result.terminal_reason === 'completed' &&
    Number(result.num_turns) > 0 &&
    WHOLE_STOPS.includes(asString(result.stop_reason));
  if (!hasFinished) fail(...faultOf(result, ending));
  if (!text.trim()) fail('runner_failed', 'Claude Code ended without an answer: the replies of the model were empty.');
  return text;
}

/** An agent that was denied a write, and found no other way, may still say that it is done. */
export async function deniedWrites({ lazyWorkspace, spec }: RunnerContext, { result }: Ending): Promise<string[]> {
  const denials = asObjects(result?.permission_denials)
    .filter((denial) => canWrite({ id: asString(denial.tool_use_id), name: asString(denial.tool_name) }))
    .map((denial) => asObject(denial.tool_input));
  if (denials.length === 0) return [];
  const { workspace, shell } = await lazyWorkspace.open();
  const saved = await lazyWorkspace.saved();
  const changed = saved ? await workspace.filesChanged(saved) : [];
  const isInScope = spec.scope ? writableIn(spec.scope) : () => true;
  const denied = denials.flatMap(({ file_path, notebook_path, command }) => {
    const named = asString(file_path ?? notebook_path);
    if (!named) return changed.length === 0 && command ? [asString(command)] : [];
    const path = relative(shell.root, resolve(shell.root, named));
    return isInScope(path) && !changed.includes(path) ? [path] : [];
  });
  return [...new Set(denied)];
}

function faultOf(result: Json, { exitCode, stderr }: Ending): [Reason, string] {
  const { stop_reason: stop, terminal_reason: terminal, api_error: error, api_error_status: status } = result;
  const errors = Array.isArray(result.errors) ? result.errors.map(asString).join('\n') : '';
  const said = truncate(asString(result.result) || errors || stderr.trim(), 2000);
  if (stop === 'refusal') return ['refused', `The model declined the task. ${said}`];
  if (stop === 'max_tokens' || error === 'max_output_tokens')
    return ['loop_detected', "The model's replies were cut off. Raise max_output_tokens, or split the task."];
  if (terminal === 'prompt_too_long' || terminal === 'blocking_limit' || stop === 'model_context_window_exceeded')
    return ['context_overflow', `The conversation does not fit the model's context. Split the task. ${said}`];
  if (terminal === 'api_error')
    return [
      UNFIT_STATUSES.includes(Number(status)) ? 'invalid_request' : 'provider_error',
      `Claude Code said: ${said}`,
    ];
  const how = asString(terminal) || asString(result.subtype) || 'no reason given';
  return [
    'runner_failed',
    `Claude Code stopped before it had finished (${how}, exit code ${exitCode}). ${said}`.trim(),
  ];
}

async function explainSilence(
  { lazyWorkspace, profile }: RunnerContext,
  { exitCode, stderr }: Ending,
): Promise<string> {
  const found = await identify((await lazyWorkspace.open()).shell, commandOf(profile));
  if ('issue' in found) return `${found.issue} ${HOW_TO_INSTALL}`;
  return [
    `Claude Code ${found.version} exited with code ${exitCode} and gave no result.`,
    isOlderThanTested(found.version) && `It is older than ${TESTED_VERSION}, so upgrade it.`,
    truncate(stderr.trim(), 2000),
  ]
    .filter(Boolean)
    .join(' ');
}
