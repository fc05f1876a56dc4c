import type { ToolSpec } from '../../jobs/conversation.ts';
import type { RunnerContext } from '../runner.ts';
import { isToolAllowed } from '../tools/tool.ts';
import { BUILTIN_TOOLS, specOf } from '../tools/toolbox.ts';

const TOOL_SPECS: readonly ToolSpec[] = BUILTIN_TOOLS.map(specOf);

/** The tools that a new conversation offers. */
export function toolSpecsOf({ profile, children }: RunnerContext): ToolSpec[] {
  const agents = [...(children.agents ?? [])].map(([name, { description }]) =>
    description ? `${name} (${description})` : name,
  );
  return TOOL_SPECS.filter(({ name }) => isToolAllowed(profile, name) && (name !== 'task' || agents.length > 0)).map(
    (tool) =>
      tool.name === 'task' ? { ...tool, description: `${tool.description} Agents: ${agents.join(', ')}.` } : tool,
  );
}
