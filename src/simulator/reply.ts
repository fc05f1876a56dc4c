import type { ScriptedReply, Tokens } from './types.ts';

/** What is known of a response before the model has written anything. */
export interface Heading {
  /** The part that all the response's ids share. */
  id: string;
  model: string;
  /** In epoch seconds. */
  created: number;
  /** The ledger's own figures, so the output is there once it has been produced. */
  tokens: Readonly<Tokens>;
}

/** An answer made ready for any wire format. */
export interface Reply {
  thinking: { text: string; seal: string } | undefined;
  text: string;
  calls: { id: string; name: string; arguments: string }[];
  stop: 'done' | 'tools' | 'truncated' | 'refused';
}

export function compose(answer: ScriptedReply, callIdStem: string, thinking: Reply['thinking']): Reply {
  const calls = (answer.tools ?? []).map(([name, input], index) => ({
    id: `${callIdStem}_${index}`,
    name,
    arguments: typeof input === 'string' ? input : JSON.stringify(input ?? {}),
  }));
  const last = calls.at(-1);
  if (last && answer.stop === 'truncated') last.arguments = halves(last.arguments)[0];
  return { thinking, text: answer.text ?? '', calls, stop: answer.stop ?? (last ? 'tools' : 'done') };
}

/** All that the model wrote, for counting. */
export const writtenIn = ({ thinking, text, calls }: Reply): string =>
  (thinking?.text ?? '') + text + calls.map((call) => call.name + call.arguments).join('');

/** Whether a conversation can move on from a reply. After any other, asking again is no waste. */
export const isWhole = ({ stop, text }: Reply): boolean => stop === 'tools' || (stop === 'done' && text !== '');

/** Never parts a surrogate pair. */
export function halves(text: string): [string, string] {
  const middle = text.length >> 1;
  const cut = (text.codePointAt(middle - 1) ?? 0) > 0xffff ? middle - 1 : middle;
  return [text.slice(0, cut), text.slice(cut)];
}

/** Two deltas are enough to make a client join them, and more would only slow the benchmarks. */
export const deltas = (text: string): string[] => halves(text).filter(Boolean);
