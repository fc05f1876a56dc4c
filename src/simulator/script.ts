import type { Answer, Call } from './types.ts';

/** An answer that calls one tool. */
export const use = (name: string, input: unknown): Answer => ({ tools: [[name, input]] });

/**
 * A script that gives one answer a turn, and then `finished <task>`. It keeps no state: the turn is read from the
 * request, so a conversation that resumes, on any worker, goes on where it was.
 */
export function steps(...answers: Answer[]): (call: Call) => Answer;
export function steps(answersFor: (task: string) => Answer[]): (call: Call) => Answer;
export function steps(...plan: (Answer | ((task: string) => Answer[]))[]): (call: Call) => Answer {
  return ({ task = '', turn }) => {
    const answers = plan.flatMap((step) => (typeof step === 'function' ? step(task) : step));
    return answers[turn] ?? { text: `finished ${task}`.trimEnd() };
  };
}
