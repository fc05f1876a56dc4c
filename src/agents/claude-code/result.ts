import { relative, resolve } from 'node:path';
import { fail } from '../../jobs/outcome.ts';
import { writableIn } from '../../jobs/scope/scope.ts';
import type { Reason } from '../../jobs/states.ts';
import { truncate } from '../../jobs/text.ts';
import { asObject, asObjects, asString, type Json } from '../../providers/json.ts';
import type { RunnerContext } from '../runner.ts';
import type { CliResult } from './cli.ts';
import { commandOf, detectVersion, INSTALL_HINT, isOlderThanTested, TESTED_VERSION } from './program.ts';
import { canWrite } from './tools.ts';

const COMPLETE_STOP_REASONS = ['end_turn', 'stop_sequence'];
const INVALID_REQUEST_STATUSES = [400, 404, 413, 422];

/**
 * Returns the final text of a finished run, and fails the attempt for any other. No single field tells them apart: the
 * exit code is 0 after an interrupt or a denied write, and `subtype` is "success" after an API error.
 */
export async function finalTextOf(context: RunnerContext, exit: CliResult): Promise<string> {
  const { result, exitCode } = exit;
  if (!result) return fail('runner_failed', await describeMissingResult(context, exit));
  const text = asString(result.result);
  const hasFinished =
    exitCode === 0 &&
    result.is_error === false &&
    result.terminal_reason === 'completed' &&
    Number(result.num_turns) > 0 &&
    COMPLETE_STOP_REASONS.includes(asString(result.stop_reason));
  if (!hasFinished) fail(...classifyFailure(result, exit));
  if (!text.trim()) fail('runner_failed', "Claude Code ended without an answer: the model's replies were empty.");
  return text;
}

/** Lists the writes that Claude Code denied and that were not made another way. The agent may still report success. */
export async function deniedWrites({ lazyWorkspace, spec }: RunnerContext, { result }: CliResult): Promise<string[]> {
  const denials = asObjects(result?.permission_denials)
    .filter((denial) => canWrite({ id: asString(denial.tool_use_id), name: asString(denial.tool_name) }))
    .map((denial) => asObject(denial.tool_input));
  if (denials.length === 0) return [];
  const { workspace, shell } = await lazyWorkspace.open();
  const saved = await lazyWorkspace.savedSnapshot();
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

function classifyFailure(result: Json, { exitCode, stderr }: CliResult): [Reason, string] {
  const { stop_reason: stop, terminal_reason: terminal, api_error: error, api_error_status: status } = result;
  const errors = Array.isArray(result.errors) ? result.errors.map(asString).join('\n') : '';
  const detail = truncate(asString(result.result) || errors || stderr.trim(), 2000);
  if (stop === 'refusal') return ['refused', `The model declined the task. ${detail}`];
  if (stop === 'max_tokens' || error === 'max_output_tokens')
    return ['loop_detected', "The model's replies were cut off. Raise max_output_tokens, or split the task."];
  if (terminal === 'prompt_too_long' || terminal === 'blocking_limit' || stop === 'model_context_window_exceeded')
    return ['context_overflow', `The conversation does not fit the model's context. Split the task. ${detail}`];
  if (terminal === 'api_error')
    return [
      INVALID_REQUEST_STATUSES.includes(Number(status)) ? 'invalid_request' : 'provider_error',
      `Claude Code said: ${detail}`,
    ];
  const cause = asString(terminal) || asString(result.subtype) || 'no reason given';
  return [
    'runner_failed',
    `Claude Code stopped before it had finished (${cause}, exit code ${exitCode}). ${detail}`.trim(),
  ];
}

async function describeMissingResult(
  { lazyWorkspace, profile }: RunnerContext,
  { exitCode, stderr }: CliResult,
): Promise<string> {
  const found = await detectVersion((await lazyWorkspace.open()).shell, commandOf(profile));
  if ('issue' in found) return `${found.issue} ${INSTALL_HINT}`;
  return [
    `Claude Code ${found.version} exited with code ${exitCode} and gave no result.`,
    isOlderThanTested(found.version) && `It is older than ${TESTED_VERSION}, so upgrade it.`,
    truncate(stderr.trim(), 2000),
  ]
    .filter(Boolean)
    .join(' ');
}
