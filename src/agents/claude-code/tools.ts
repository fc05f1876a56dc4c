import type { RunnerContext } from '../runner.ts';

export interface ToolUse {
  id: string;
  name: string;
}

/** Claude Code's tools for each of Sluice's. It has nothing like `report_progress` or `give_up`. */
const COUNTERPARTS = {
  read_file: ['Read'],
  glob: ['Glob'],
  grep: ['Grep'],
  write_file: ['Write'],
  edit_file: ['Edit', 'NotebookEdit'],
  bash: ['Bash'],
  task: ['Agent'],
};

const READERS = [...COUNTERPARTS.read_file, ...COUNTERPARTS.glob, ...COUNTERPARTS.grep];

export const canWrite = ({ name }: ToolUse): boolean => !READERS.includes(name);

export function toolsOf({ profile, children }: RunnerContext): string[] {
  const allowed: string[] = profile.tools ?? Object.keys(COUNTERPARTS);
  const denied: string[] = [...(profile.disallowed_tools ?? []), ...(children.levelsLeft > 0 ? [] : ['task'])];
  return Object.entries(COUNTERPARTS).flatMap(([ours, theirs]) =>
    allowed.includes(ours) && !denied.includes(ours) ? theirs : [],
  );
}
