import { type Size, sizeOfConversation } from '../jobs/encoded.ts';
import type { Passing, ProviderClient } from '../providers/types.ts';
import type { PreviousCall, Question } from './caller.ts';

/** What the gate has settled for one try. */
export interface Terms {
  model: string;
  cap: number;
  /** A budget is counting on the cap. */
  budgeted: boolean;
  cacheKey: string | undefined;
}

/** A call as the gate handles it, whether the built-in agent wrote it or another program did. */
export interface Errand {
  maxOutputTokens: number;
  previous: Omit<PreviousCall, 'messages'> | undefined;
  /** Of all its text, or only of what `previous` did not have. */
  size(onlyNew: boolean): Size;
  encode(client: ProviderClient, terms: Terms): Buffer;
  /** For another program's call, which is passed on and answered as it comes. */
  relay?: Passing & { hasBegun(): boolean };
}

export const errandOf = ({ conversation, maxOutputTokens, previous }: Question): Errand => ({
  maxOutputTokens,
  previous,
  size: (onlyNew) => sizeOfConversation(conversation, onlyNew ? previous?.messages : undefined),
  encode: (client, { model, cap, cacheKey }) => client.encode({ model, conversation, maxOutputTokens: cap, cacheKey }),
});
