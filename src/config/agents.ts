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
};

/** A table named after a built-in agent changes only the keys that it sets, so `explore` stays read-only. */
export function withBuiltInAgents(configured: Record<string, AgentProfile>): Map<string, AgentProfile> {
  const agents = new Map(Object.entries(BUILT_IN));
  for (const [name, profile] of Object.entries(configured)) agents.set(name, { ...agents.get(name), ...profile });
  return agents;
}
