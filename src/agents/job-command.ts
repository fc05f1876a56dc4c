import type { JobSpec } from '../jobs/submission.ts';
import type { Shell } from '../sandbox/types.ts';

/** Runs the job's `setup` or `verify` command, if it has one. `failure` is an error message, set if the command fails. */
export async function runJobCommand(
  spec: JobSpec,
  step: 'setup' | 'verify',
  shell: Shell,
  signal: AbortSignal,
): Promise<{ output: string; failure?: string }> {
  const [command, seconds] = [spec[step], spec[`${step}_timeout_seconds`]];
  if (!command) return { output: '' };
  const { exitCode, timedOut, output } = await shell.run(command, { timeoutMs: seconds * 1000, signal });
  if (exitCode === 0 && !timedOut) return { output };
  const how = timedOut
    ? `timed out after ${seconds} s (${step}_timeout_seconds)`
    : `exited with ${exitCode ?? 'a signal'}`;
  return { output, failure: `The ${step} command \`${command}\` ${how}.\n${output}`.trimEnd() };
}
