import type { Api } from '../jobs/conversation/conversation.ts';
import { type Size, sizeOfConversation } from '../jobs/conversation/encoded.ts';
import { USUAL_OUTPUT_TOKENS } from '../jobs/output-cap.ts';
import { type Route, routeKey } from '../jobs/routes.ts';
import { historyOf } from '../providers/dialects/dialects.ts';
import type { Failure, Passthrough, ProviderClient } from '../providers/types.ts';
import type { CompletionRequest, PreviousCall } from './caller.ts';
import { isPromptCut } from './prompt-cut.ts';
import { prefixDigest, type SharedPrefix, sharingOf } from './shared-prefixes.ts';

/** The model and output cap that the gate granted for one try. */
export interface CallParams {
  model: string;
  cap: number;
  /** A budget is counting on the cap. */
  budgeted: boolean;
  cacheKey: string | undefined;
}

/** A model call before it is encoded, from the built-in agent or from a program behind the gateway. */
export interface GateRequest {
  maxOutputTokens: number;
  hasHeadroom?: boolean;
  /** The requested service tier. Without one, the provider's `extra_body` may name a tier. */
  serviceTier?: string;
  previous: Omit<PreviousCall, 'messages'> | undefined;
  /** The size of all its text, or only of the text that was added since `previous`. */
  size(onlyNew: boolean): Size;
  /** The starts of the request that other jobs send too, shortest first. */
  sharedPrefixes?(): SharedPrefix[];
  /** The call has waited long enough for other calls to cache its shared prefixes. */
  skipsWarmUp?: boolean;
  encode(client: ProviderClient, params: CallParams): Buffer;
  /** Whether a reply's count of prompt tokens shows that the server dropped part of the request. */
  wasCut?(api: Api, route: Route, counted: number): boolean;
  /** Marks the last probe after a 403. If this one is forbidden too, the key is at fault. */
  isLastProbe?: boolean;
  /** Marks a probe of a server that may be down. If this one fails in the same way, it is. */
  isOutageProbe?: boolean;
  /** Set for a gateway request, whose response is streamed to the program as it arrives. */
  relay?: Passthrough & { hasSentHeaders(): boolean };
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
  // A change of effort invalidates the provider's cache.
  sharedPrefixes: () =>
    sharingOf(conversation).prefixes.map(({ digest, bytes }) => ({
      digest: prefixDigest(digest, settings?.effort ?? ''),
      bytes,
    })),
  encode(client, { model, cap, cacheKey: jobKey }) {
    const cacheKey = jobKey && (sharingOf(conversation).cacheKey ?? jobKey);
    return client.encode({ model, conversation, maxOutputTokens: cap, cacheKey, settings });
  },
  wasCut(api, route, counted) {
    const comparable = previous && routeKey(previous.route) === routeKey(route) ? previous : undefined;
    return isPromptCut(historyOf(api), conversation, comparable, counted);
  },
});
