import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { ValidationIssue } from '../jobs/validation.ts';
import type { AgentProfile } from './schema.ts';

export const DEFAULT_AGENT = 'general-purpose';

const BUILT_IN: Record<string, AgentProfile> = {
  [DEFAULT_AGENT]: { description: 'Reads, edits and runs commands' },
  explore: {
    description: 'Reads and searches, and changes nothing',
    system_prompt: 'You can read but not change anything. Report what you find, with paths and line numbers.',
    tools: ['read_file', 'glob', 'grep', 'report_progress', 'give_up'],
  },
  bash: {
    description: 'Runs commands',
    system_prompt: 'You work by running shell commands.',
    tools: ['bash', 'report_progress', 'give_up'],
  },
  'claude-code': { description: 'Claude Code, as installed on the worker', runner: 'claude-code' },
};

export const isToolAllowed = ({ tools, disallowed_tools: denied = [] }: AgentProfile, name: string): boolean =>
  (tools?.some((tool) => tool === name) ?? true) && !denied.some((tool) => tool === name);

/** Merges each profile into any earlier one of the same name, so a customised `explore` stays read-only. */
export function withBuiltInAgents(configured: (readonly [string, AgentProfile])[]): Map<string, AgentProfile> {
  const agents = new Map(Object.entries(BUILT_IN));
  for (const [name, profile] of configured) agents.set(name, { ...agents.get(name), ...profile });
  return agents;
}

/**
 * Makes the paths in a profile's command absolute, because the command runs in the job's workspace. An argument counts
 * as a path only if it starts like one and names a file, because others may refer to the workspace.
 */
export function withAbsoluteCommand(profile: AgentProfile, folder: string, home: string): AgentProfile {
  if (!profile.command) return profile;
  const command = profile.command.map((item, i) => {
    const path = item.startsWith('~/') ? join(home, item.slice(2)) : resolve(folder, item);
    const isPath = i === 0 ? item.includes('/') : /^(~|\.\.?)\//.test(item) && isFile(path);
    return isPath ? path : item;
  });
  return { ...profile, command };
}

/** Checks that a profile's keys are consistent. The paths of the issues are relative to the profile. */
export function profileIssues({ runner = 'builtin', command, auth }: AgentProfile): ValidationIssue[] {
  return [
    runner === 'command' &&
      !command && { path: ['command'], detail: 'Give the program to run, such as ["./agent.sh"]' },
    runner === 'builtin' &&
      command && { path: ['command'], detail: 'The built-in runner starts no program. Set runner = "command"' },
    runner !== 'claude-code' &&
      auth && { path: ['auth'], detail: 'Only Claude Code uses this key. Remove it, or set runner = "claude-code"' },
  ].filter((issue) => typeof issue === 'object');
}

/** Checked at submission, not at start-up: the `claude-code` profile always exists, even if no job uses it. */
export function networkIssue({ runner = 'builtin' }: AgentProfile, network: boolean): string | undefined {
  if (network || runner === 'builtin') return undefined;
  return `With sandbox.network = false, the "${runner}" runner's program cannot reach a model. Set it to true, or use an agent with the built-in runner`;
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
