import { ProblemError } from './problem.ts';
import { ofKind, promptDigest, type Turn, textOf } from './prompt.ts';
import type { Reply } from './reply.ts';

/** What a dialect's thinking signature covers: nothing, the thinking, or the thinking and everything before it. */
export type SignatureScope = 'none' | 'thinking' | 'conversation';

/** A signature depends on no secret or state, so it stays valid after the simulator restarts. */
export function sign(signatureScope: SignatureScope, thinking: string, after: string): string {
  return `sim.${promptDigest(thinking)}.${signatureScope === 'conversation' ? after : 'unbound'}`;
}

/**
 * Checks that thinking is sent back unchanged. A signature reveals a change, but an omission needs a record of replies.
 */
export class ThinkingValidator {
  /** The digest of the thinking in each reply that had some. */
  readonly #given = new Map<string, string>();

  remember(reply: Reply, after: string): void {
    const key = replyKey(reply.calls[0]?.id, after, reply.text);
    if (reply.thinking) this.#given.set(key, promptDigest(reply.thinking.text));
    else this.#given.delete(key);
  }

  check(turns: Turn[], signatureScope: SignatureScope): void {
    for (const turn of turns) {
      if (!turn.fromAssistant) continue;
      if (signatureScope !== 'none') checkSignatures(turn, signatureScope);
      this.#checkReturned(turn);
    }
  }

  #checkReturned({ blocks, after }: Turn): void {
    const [first] = blocks;
    const given = this.#given.get(replyKey(ofKind(blocks, 'call')[0]?.id, after, textOf(ofKind(blocks, 'text'), '')));
    if (!first || given === undefined) return;
    if (first.kind !== 'thinking') throw new ProblemError({ kind: 'thinking_missing', at: first.at });
    if (promptDigest(first.text) !== given) throw new ProblemError({ kind: 'thinking_changed', at: first.at });
  }
}

/** Identifies a reply by its first tool call, or else by its position and its text. */
const replyKey = (callId: string | undefined, after: string, text: string): string =>
  callId ?? promptDigest(after, text);

function checkSignatures({ blocks, after }: Turn, signatureScope: SignatureScope): void {
  for (const block of ofKind(blocks, 'thinking')) {
    if (block.signature === sign(signatureScope, block.text, after)) continue;
    const [, signedDigest, boundTo] = block.signature?.split('.') ?? [];
    const intact =
      signatureScope === 'conversation' &&
      signedDigest === promptDigest(block.text) &&
      boundTo?.length === after.length;
    throw new ProblemError({ kind: intact ? 'thinking_rebound' : 'thinking_changed', at: block.at });
  }
}
