import type { AgentProfile } from '../../config/schema.ts';
import { truncate } from '../../jobs/text.ts';
import type { Shell } from '../../sandbox/types.ts';

/** The runner leans on flags, hooks and a session format that no older version is known to have. */
export const TESTED_VERSION = '2.1.358';

export const HOW_TO_INSTALL =
  "Install Claude Code with `npm install -g @anthropic-ai/claude-code`, or give its path in the agent's `command`.";

const VERSION_TIMEOUT_MS = 30_000;

export const commandOf = ({ command = ['claude'] }: AgentProfile): string[] => command;

/** Asks a program, in the sandbox, which Claude Code it is. Rejects with `ProgramMissing` if there is no such program. */
export async function identify(shell: Shell, command: string[]): Promise<{ version: string } | { issue: string }> {
  let said = '';
  const signal = AbortSignal.timeout(VERSION_TIMEOUT_MS);
  const onStdout = (chunk: Buffer) => (said = truncate(said + chunk.toString(), 300));
  const { stderr } = await shell
    .exec([...command, '--version'], { stdin: '', env: {}, signal, onStdout })
    .catch((error: unknown) => {
      if (!signal.aborted) throw error;
      return { stderr: '' };
    });
  const version = /(\d+\.\d+\.\d+)\S* \(Claude Code\)/.exec(said)?.[1];
  if (version) return { version };
  const answer = truncate((said + stderr).trim(), 300);
  return {
    issue: `${command.join(' ')} is not Claude Code: to --version it said ${answer ? `"${answer}"` : 'nothing'}.`,
  };
}

export const isOlderThanTested = (version: string): boolean =>
  version.localeCompare(TESTED_VERSION, 'en', { numeric: true }) < 0;
