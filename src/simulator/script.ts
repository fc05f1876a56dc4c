import type { Call, ScriptedReply } from './types.ts';

/** A scripted reply that calls one tool. */
export const use = (name: string, input: unknown): ScriptedReply => ({ tools: [[name, input]] });

/**
 * A script that returns one reply for each turn, and then `finished <task>`. It keeps no state: the turn is read from
 * the request, so a conversation that resumes on any worker continues where it was.
 */
export function steps(...answers: ScriptedReply[]): (call: Call) => ScriptedReply;
export function steps(answersFor: (task: string) => ScriptedReply[]): (call: Call) => ScriptedReply;
export function steps(...plan: (ScriptedReply | ((task: string) => ScriptedReply[]))[]): (call: Call) => ScriptedReply {
  return ({ task = '', turn }) => {
    const answers = plan.flatMap((step) => (typeof step === 'function' ? step(task) : step));
    return answers[turn] ?? { text: `finished ${task}`.trimEnd() };
  };
}
