import { isToolAllowed } from '../../config/agents.ts';
import type { RunnerContext } from '../runner.ts';

export interface ToolUse {
  id: string;
  name: string;
  input?: unknown;
}

/** Maps Sluice's tools to Claude Code's, which has no equivalent of `report_progress` or `give_up`. */
const TOOL_NAMES = {
  read_file: ['Read'],
  glob: ['Glob'],
  grep: ['Grep'],
  write_file: ['Write'],
  edit_file: ['Edit', 'NotebookEdit'],
  bash: ['Bash'],
  task: ['Agent'],
};

const READ_ONLY_TOOLS = [...TOOL_NAMES.read_file, ...TOOL_NAMES.glob, ...TOOL_NAMES.grep];

export const canWrite = ({ name }: ToolUse): boolean => !READ_ONLY_TOOLS.includes(name);

export function toolsOf({ profile, children }: RunnerContext): string[] {
  return Object.entries(TOOL_NAMES).flatMap(([ours, theirs]) =>
    isToolAllowed(profile, ours) && (ours !== 'task' || children.remainingDepth > 0) ? theirs : [],
  );
}
