import type { ScriptedReply, Tokens } from './types.ts';

/** The fields of a response that are known before the reply is written. */
export interface ResponseMeta {
  /** The part that all the response's ids share. */
  id: string;
  model: string;
  /** In epoch seconds. */
  created: number;
  /** The ledger's own object, so `output_tokens` is filled in once the reply is written. */
  tokens: Readonly<Tokens>;
}

/** A scripted reply, prepared for any wire format. */
export interface Reply {
  thinking: { text: string; signature: string } | undefined;
  text: string;
  calls: { id: string; name: string; arguments: string }[];
  stop: 'done' | 'tools' | 'truncated' | 'refused';
}

export function buildReply(answer: ScriptedReply, callIdStem: string, thinking: Reply['thinking']): Reply {
  const calls = (answer.tools ?? []).map(([name, input], index) => ({
    id: `${callIdStem}_${index}`,
    name,
    arguments: typeof input === 'string' ? input : JSON.stringify(input ?? {}),
  }));
  const last = calls.at(-1);
  if (last && answer.stop === 'truncated') last.arguments = halves(last.arguments)[0];
  return { thinking, text: answer.text ?? '', calls, stop: answer.stop ?? (last ? 'tools' : 'done') };
}

/** All the text of a reply, for counting its tokens. */
export const outputTextOf = ({ thinking, text, calls }: Reply): string =>
  (thinking?.text ?? '') + text + calls.map((call) => call.name + call.arguments).join('');

/** Whether a conversation can continue from a reply. Repeating a call after any other reply is not counted as waste. */
export const isUsable = ({ stop, text }: Reply): boolean => stop === 'tools' || (stop === 'done' && text !== '');

/** Never splits a surrogate pair. */
export function halves(text: string): [string, string] {
  const middle = text.length >> 1;
  const cut = (text.codePointAt(middle - 1) ?? 0) > 0xffff ? middle - 1 : middle;
  return [text.slice(0, cut), text.slice(cut)];
}

/** Two deltas are enough to make a client join them, and more would only slow the benchmarks. */
export const deltas = (text: string): string[] => halves(text).filter(Boolean);
