import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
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

/** A profile changes only the keys that it sets in an earlier one of its name, so `explore` stays read-only. */
export function withBuiltInAgents(configured: (readonly [string, AgentProfile])[]): Map<string, AgentProfile> {
  const agents = new Map(Object.entries(BUILT_IN));
  for (const [name, profile] of configured) agents.set(name, { ...agents.get(name), ...profile });
  return agents;
}

/**
 * A program runs in its workspace, so paths are made absolute here. An argument is taken for one only if it starts like
 * a path and names a file, since others may be meant for the workspace.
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

/** What is wrong with a profile's keys taken together, each as "key: mend". */
export function issuesOfAgent({ runner = 'builtin', command, auth }: AgentProfile): string[] {
  return [
    runner === 'command' && !command && 'command: Give the program to run, such as ["./agent.sh"]',
    runner === 'builtin' && command && 'command: The built-in runner starts no program. Set runner = "command"',
    runner !== 'claude-code' && auth && 'auth: Only Claude Code has a choice. Remove it, or set runner = "claude-code"',
  ].filter((issue) => typeof issue === 'string');
}

/** Not among `faultsOfAgent`, since `claude-code` is always there and must not stop those who never use it. */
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
