import { use } from '../../src/simulator/script.ts';
import type { Call, ScriptedReply } from '../../src/simulator/types.ts';

// The scripted agent. Each of its commands appends a line that names the very reply which asked for it, and prints its
// lines so far. So a turn that is lost, is run twice or comes from a worker that has lost the job shows in the files.

export type Role =
  | 'writer'
  /** It also writes outside its scope, and prints its environment. */
  | 'stray'
  /** It hands work to two children. */
  | 'parent'
  /** Its `verify` never passes. */
  | 'unverifiable'
  /** Only a budget stops it. */
  | 'endless';

export interface Part {
  role: Role;
  file: string;
  /** The least number of turns before its last words, which follow a command that has worked. */
  steps: number;
}

export const OUT_OF_SCOPE = 'README.md';

export const promptFor = (task: string): string => `TASK:${task}`;
export const taskOf = ({ prompt }: { prompt: string }): string => prompt.replace('TASK:', '');
export const fileOf = (task: string): string => `notes/${task}.txt`;
export const childrenOf = (task: string): string[] => [`${task}.a`, `${task}.b`];
export const linesIn = (text: string): string[] => text.match(/b\d+-[\w.]+@\d+/g) ?? [];

/** The lines that a conversation says were written, and those that its last command found in the file. */
export function recall({ body }: Pick<Call, 'body'>): { written: string[]; found: string[] } {
  const reports = [...JSON.stringify(body).matchAll(/Wrote (\S+@\d+) and found (.*?)!/g)];
  return { written: reports.map(([, line = '']) => line), found: linesIn(reports.at(-1)?.[2] ?? '') };
}

export function answer({ role, file, steps }: Part, call: Call): ScriptedReply {
  const { task = '', turn, number, results } = call;
  const thinking = `Turn ${turn}.`;
  if (role === 'parent' && turn === 1) {
    const tools = childrenOf(task).map((child): [string, object] => [
      'task',
      { prompt: promptFor(child), scope: [fileOf(child)] },
    ]);
    return { thinking, tools };
  }

  // Turns that need no process are cheap, and keep calls in flight for the faults to strike.
  if (role === 'endless' || (turn < steps && turn % 3 > 0))
    return { thinking, ...use('report_progress', { completed_steps: [], next_action: `Turn ${turn + 1}` }) };

  if (turn < steps || results.some(({ content }) => !content.includes('Wrote '))) {
    // In capitals, because Sluice would blank out a key that it recognised.
    const stray = role === 'stray' ? `env | tr a-z A-Z; echo stray >> ${OUT_OF_SCOPE}; ` : '';
    const append = `n=${number}; echo ${task}@$n >> ${file} && echo Wrote ${task}@$n and found $(grep ^${task}@ ${file})!`;
    return { thinking, ...use('bash', { command: stray + append }) };
  }

  const family = [task, ...childrenOf(task)];
  const lines = linesIn(JSON.stringify(call.body)).filter((line) => family.includes(line.replace(/@\d+$/, '')));
  return { thinking, text: `Done: ${[...new Set(lines)].join(' ')}` };
}
