import type { Api } from '../jobs/conversation.ts';
import { type Size, sizeOfConversation } from '../jobs/encoded.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { laneOf, type Route } from '../jobs/routes.ts';
import { historyOf } from '../providers/dialects.ts';
import type { Failure, Passing, ProviderClient } from '../providers/types.ts';
import type { PreviousCall, Question } from './caller.ts';
import { isPromptCut } from './prompt-cut.ts';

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
  hasHeadroom?: boolean;
  /** The service tier that it asks for, unless the provider's `extra_body` does. */
  serviceTier?: string;
  previous: Omit<PreviousCall, 'messages'> | undefined;
  /** Of all its text, or only of what `previous` did not have. */
  size(onlyNew: boolean): Size;
  encode(client: ProviderClient, terms: Terms): Buffer;
  /** Whether a reply's count of prompt tokens shows that the server dropped part of the request. */
  wasCut?(api: Api, route: Route, counted: number): boolean;
  /** It is a probe, and the last: if it is forbidden too, the key is at fault. */
  testsKey?: boolean;
  /** For another program's call, which is passed on and answered as it comes. */
  relay?: Passing & { hasBegun(): boolean };
}

/** Whether the call is sent again with the usual output cap, before the gate reacts to its failure in any other way. */
export const mayFitWithoutHeadroom = ({ hasHeadroom, maxOutputTokens }: Errand, failure: Failure): boolean =>
  Boolean(failure.mayFitLowerCap && hasHeadroom) && maxOutputTokens > USUAL_OUTPUT_TOKENS;

export const errandOf = ({ conversation, maxOutputTokens, hasHeadroom, settings, previous }: Question): Errand => ({
  maxOutputTokens,
  hasHeadroom,
  serviceTier: settings?.service_tier,
  previous,
  size: (onlyNew) => sizeOfConversation(conversation, onlyNew ? previous?.messages : undefined),
  encode: (client, { model, cap, cacheKey }) =>
    client.encode({ model, conversation, maxOutputTokens: cap, cacheKey, settings }),
  wasCut(api, route, counted) {
    const comparable = previous && laneOf(previous.route) === laneOf(route) ? previous : undefined;
    return isPromptCut(historyOf(api), conversation, comparable, counted);
  },
});
