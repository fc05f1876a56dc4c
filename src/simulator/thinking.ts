import { Refusal } from './problem.ts';
import { digestOf, ofKind, type Turn, textOf } from './prompt.ts';
import type { Reply } from './reply.ts';

/** What a dialect's signature vouches for: there is none, or the thinking, or that and all that came before it. */
export type Sealing = 'none' | 'thinking' | 'conversation';

/** It needs no secret and no memory, so it is still good at a simulator that was restarted. */
export function seal(sealing: Sealing, thinking: string, after: string): string {
  return `sim.${digestOf(thinking)}.${sealing === 'conversation' ? after : 'unbound'}`;
}

/** Checks that thinking comes back as it was given. A seal shows a change, but only a memory can show an omission. */
export class ThinkingAudit {
  /** The digest of the thinking in each reply that had some. */
  readonly #given = new Map<string, string>();

  remember(reply: Reply, after: string): void {
    const key = replyKey(reply.calls[0]?.id, after, reply.text);
    if (reply.thinking) this.#given.set(key, digestOf(reply.thinking.text));
    else this.#given.delete(key);
  }

  check(turns: Turn[], sealing: Sealing): void {
    for (const turn of turns) {
      if (!turn.fromAssistant) continue;
      if (sealing !== 'none') checkSeals(turn, sealing);
      this.#checkReturned(turn);
    }
  }

  #checkReturned({ blocks, after }: Turn): void {
    const [first] = blocks;
    const given = this.#given.get(replyKey(ofKind(blocks, 'call')[0]?.id, after, textOf(ofKind(blocks, 'text'), '')));
    if (!first || given === undefined) return;
    if (first.kind !== 'thinking') throw new Refusal({ kind: 'thinking_missing', at: first.at });
    if (digestOf(first.text) !== given) throw new Refusal({ kind: 'thinking_changed', at: first.at });
  }
}

/** A reply is known again by its first tool call, or else by its place and its words. */
const replyKey = (callId: string | undefined, after: string, text: string): string => callId ?? digestOf(after, text);

function checkSeals({ blocks, after }: Turn, sealing: Sealing): void {
  for (const block of ofKind(blocks, 'thinking')) {
    if (block.seal === seal(sealing, block.text, after)) continue;
    const [, vouchedFor, boundTo] = block.seal?.split('.') ?? [];
    const intact =
      sealing === 'conversation' && vouchedFor === digestOf(block.text) && boundTo?.length === after.length;
    throw new Refusal({ kind: intact ? 'thinking_rebound' : 'thinking_changed', at: block.at });
  }
}
