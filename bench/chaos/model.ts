import { use } from '../../src/simulator/script.ts';
import type { Call, ScriptedReply } from '../../src/simulator/types.ts';

// The scripted agent. Each command appends a line that identifies the reply that requested it, and prints the task's
// lines so far. So the files reveal a turn that was lost, ran twice or came from a worker that had lost the job.

export type Role =
  | 'writer'
  /** Also writes outside its scope, and prints its environment. */
  | 'violator'
  /** Delegates to two children. */
  | 'parent'
  /** Never passes `verify`. */
  | 'unverifiable'
  /** Writes a file of 80 MB. */
  | 'oversized'
  /** Runs until a budget stops it. */
  | 'endless';

export const FAILING_ROLES: Role[] = ['unverifiable', 'oversized', 'endless'];

export interface TaskScript {
  role: Role;
  file: string;
  /** The minimum number of turns before the final reply, which always follows a successful command. */
  steps: number;
}

export const OUT_OF_SCOPE = 'README.md';

export const promptFor = (task: string): string => `TASK:${task}`;
export const taskOf = ({ prompt }: { prompt: string }): string => prompt.replace('TASK:', '');
export const fileOf = (task: string): string => `notes/${task}.txt`;
export const childrenOf = (task: string): string[] => [`${task}.a`, `${task}.b`];
export const linesIn = (text: string): string[] => text.match(/b\d+-[\w.]+@\d+/g) ?? [];

/** The lines that a conversation says were written, and those that its last command found in the file. */
export function reportedLines({ body }: Pick<Call, 'body'>): { written: string[]; found: string[] } {
  const reports = [...JSON.stringify(body).matchAll(/Wrote (\S+@\d+) and found (.*?)!/g)];
  return { written: reports.map(([, line = '']) => line), found: linesIn(reports.at(-1)?.[2] ?? '') };
}

export function scriptedReply({ role, file, steps }: TaskScript, call: Call): ScriptedReply {
  const { task = '', turn, number, results } = call;
  const thinking = `Turn ${turn}.`;
  if (role === 'parent' && turn === 1) {
    const tools = childrenOf(task).map((child): [string, object] => [
      'task',
      { prompt: promptFor(child), scope: [fileOf(child)] },
    ]);
    return { thinking, tools };
  }

  // The file is sparse, so that it fits the worker's small disk.
  if (role === 'oversized') return { thinking, ...use('bash', { command: `truncate -s 80000000 ${file}` }) };

  // Turns that need no process are cheap, and keep calls in flight for the faults to hit.
  if (role === 'endless' || (turn < steps && turn % 3 > 0))
    return { thinking, ...use('report_progress', { completed_steps: [], next_action: `Turn ${turn + 1}` }) };

  if (turn < steps || results.some(({ content }) => !content.includes('Wrote '))) {
    // In upper case, because Sluice would redact a key that it recognised.
    const violation = role === 'violator' ? `env | tr a-z A-Z; echo violation >> ${OUT_OF_SCOPE}; ` : '';
    const append = `n=${number}; echo ${task}@$n >> ${file} && echo Wrote ${task}@$n and found $(grep ^${task}@ ${file})!`;
    return { thinking, ...use('bash', { command: violation + append }) };
  }

  const family = [task, ...childrenOf(task)];
  const lines = linesIn(JSON.stringify(call.body)).filter((line) => family.includes(line.replace(/@\d+$/, '')));
  return { thinking, text: `Done: ${[...new Set(lines)].join(' ')}` };
}
