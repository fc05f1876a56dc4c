import type { RunnerContext } from '../runner.ts';

export interface ToolUse {
  id: string;
  name: string;
}

/** Claude Code's tools for each of Sluice's. It has nothing like `report_progress` or `give_up`. */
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
  const allowed: string[] = profile.tools ?? Object.keys(TOOL_NAMES);
  const denied: string[] = [...(profile.disallowed_tools ?? []), ...(children.remainingDepth > 0 ? [] : ['task'])];
  return Object.entries(TOOL_NAMES).flatMap(([ours, theirs]) =>
    allowed.includes(ours) && !denied.includes(ours) ? theirs : [],
  );
}
