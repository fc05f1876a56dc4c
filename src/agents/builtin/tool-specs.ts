import { isToolAllowed } from '../../config/agents.ts';
import type { ToolSpec } from '../../jobs/conversation/conversation.ts';
import type { JobSpec } from '../../jobs/submission.ts';
import type { RunnerContext } from '../runner.ts';
import { noChangeNeeded } from '../tools/no-change-needed.ts';
import { submitResult } from '../tools/submit-result.ts';
import type { Tool } from '../tools/tool.ts';
import { BUILTIN_TOOLS, specOf } from '../tools/toolbox.ts';

const TOOL_SPECS: readonly ToolSpec[] = BUILTIN_TOOLS.map(specOf);

/** The tools that end a run. They belong to the job, so an agent's `tools` list cannot remove them. */
export const answerToolsOf = ({ changes, output_schema }: JobSpec): Tool[] => [
  ...(changes === 'expected' ? [noChangeNeeded] : []),
  ...(output_schema ? [submitResult(output_schema)] : []),
];

/** The tools that a new conversation offers. */
export function toolSpecsOf({ spec, profile, children }: RunnerContext): ToolSpec[] {
  const agents = [...(children.agents ?? [])].map(([name, { description }]) =>
    description ? `${name} (${description})` : name,
  );
  const allowed = TOOL_SPECS.filter(
    ({ name }) => isToolAllowed(profile, name) && (name !== 'task' || agents.length > 0),
  ).map((tool) =>
    tool.name === 'task' ? { ...tool, description: `${tool.description} Agents: ${agents.join(', ')}.` } : tool,
  );
  return [...allowed, ...answerToolsOf(spec).map(specOf)];
}
