import type { Api } from '../jobs/conversation.ts';
import { type Size, sizeOfConversation } from '../jobs/encoded.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import { historyOf } from '../providers/dialects/dialects.ts';
import type { Failure, Passing, ProviderClient } from '../providers/types.ts';
import type { CompletionRequest, PreviousCall } from './caller.ts';
import { isPromptCut } from './prompt-cut.ts';

/** What the gate has settled for one try. */
export interface CallParams {
  model: string;
  cap: number;
  /** A budget is counting on the cap. */
  budgeted: boolean;
  cacheKey: string | undefined;
}

/** A call as the gate handles it, whether the built-in agent wrote it or another program did. */
export interface GateRequest {
  maxOutputTokens: number;
  hasHeadroom?: boolean;
  /** The service tier that it asks for, unless the provider's `extra_body` does. */
  serviceTier?: string;
  previous: Omit<PreviousCall, 'messages'> | undefined;
  /** Of all its text, or only of what `previous` did not have. */
  size(onlyNew: boolean): Size;
  encode(client: ProviderClient, terms: CallParams): Buffer;
  /** Whether a reply's count of prompt tokens shows that the server dropped part of the request. */
  wasCut?(api: Api, route: Route, counted: number): boolean;
  /** It is a probe, and the last: if it is forbidden too, the key is at fault. */
  testsKey?: boolean;
  /** For another program's call, which is passed on and answered as it comes. */
  relay?: Passing & { hasBegun(): boolean };
}

/** Whether the call is sent again with the usual output cap, before the gate reacts to its failure in any other way. */
export const mayFitWithoutHeadroom = ({ hasHeadroom, maxOutputTokens }: GateRequest, failure: Failure): boolean =>
  Boolean(failure.mayFitLowerCap && hasHeadroom) && maxOutputTokens > USUAL_OUTPUT_TOKENS;

export const gateRequestOf = ({
  conversation,
  maxOutputTokens,
  hasHeadroom,
  settings,
  previous,
}: CompletionRequest): GateRequest => ({
  maxOutputTokens,
  hasHeadroom,
  serviceTier: settings?.service_tier,
  previous,
  size: (onlyNew) => sizeOfConversation(conversation, onlyNew ? previous?.messages : undefined),
  encode: (client, { model, cap, cacheKey }) =>
    client.encode({ model, conversation, maxOutputTokens: cap, cacheKey, settings }),
  wasCut(api, route, counted) {
    const comparable = previous && routeKey(previous.route) === routeKey(route) ? previous : undefined;
    return isPromptCut(historyOf(api), conversation, comparable, counted);
  },
});
