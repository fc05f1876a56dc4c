import type { AgentProfile } from '../../config/schema.ts';
import { truncate } from '../../jobs/text.ts';
import type { Shell } from '../../sandbox/types.ts';

/** The runner depends on flags, hooks and a session format that were not checked in older versions. */
export const TESTED_VERSION = '2.1.358';

export const INSTALL_HINT =
  "Install Claude Code with `npm install -g @anthropic-ai/claude-code`, or give its path in the agent's `command`.";

const VERSION_TIMEOUT_MS = 30_000;

export const commandOf = ({ command = ['claude'] }: AgentProfile): string[] => command;

/** Runs `command --version` in the sandbox. Rejects with `ProgramMissing` if the program does not exist. */
export async function detectVersion(shell: Shell, command: string[]): Promise<{ version: string } | { issue: string }> {
  let stdout = '';
  const signal = AbortSignal.timeout(VERSION_TIMEOUT_MS);
  const onStdout = (chunk: Buffer) => (stdout = truncate(stdout + chunk.toString(), 300));
  const { stderr } = await shell
    .exec([...command, '--version'], { stdin: '', env: {}, signal, onStdout })
    .catch((error: unknown) => {
      if (!signal.aborted) throw error;
      return { stderr: '' };
    });
  const version = /(\d+\.\d+\.\d+)\S* \(Claude Code\)/.exec(stdout)?.[1];
  if (version) return { version };
  const output = truncate((stdout + stderr).trim(), 300);
  return {
    issue: `${command.join(' ')} is not Claude Code: --version printed ${output ? `"${output}"` : 'nothing'}.`,
  };
}

export const isOlderThanTested = (version: string): boolean =>
  version.localeCompare(TESTED_VERSION, 'en', { numeric: true }) < 0;
