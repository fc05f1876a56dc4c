import type { Api } from '../jobs/conversation.ts';
import type { Reason } from '../jobs/states.ts';
import { historyOf } from '../providers/dialects/dialects.ts';
import type { CallResult, Failure } from '../providers/types.ts';
import type { MeteredModelClient } from './metered-model-client.ts';
import { type GateRequest, gateRequestOf } from './request.ts';
import { REACTIONS } from './retry-policy.ts';

/** The smallest request that a provider answers, with nothing in it to object to. The Responses API takes no lower cap. */
export const probeRequest = (api: Api): GateRequest =>
  gateRequestOf({
    conversation: { system: 'Answer in one word.', tools: [], messages: historyOf(api).userMessage('Say OK.') },
    maxOutputTokens: 16,
  });

/** Why a job fails, when it is forbidden although the key works. */
export interface ForbiddenCause {
  reason: Reason;
  advice: string;
}

const REQUEST_FORBIDDEN: ForbiddenCause = {
  reason: 'refused',
  advice: 'A harmless request got through, so a firewall or a filter objects to the text of this one.',
};
const MODEL_FORBIDDEN: ForbiddenCause = {
  reason: 'invalid_request',
  advice: 'The key works for another model, so it has no access to this one.',
};

/**
 * Finds out whether a 403 was for the request, the model or the key, by a probe of the same model and then of another.
 * If the last probe is forbidden too, its lane parks the provider. `send` gives undefined if the provider is parked.
 * The result has a `cause` if the key works, and a `failure` if a probe ended in a way that says nothing about that.
 */
export async function probeAccess(
  lane: MeteredModelClient,
  other: MeteredModelClient | undefined,
  send: (lane: MeteredModelClient, probe: GateRequest) => Promise<CallResult | undefined>,
): Promise<{ cause?: ForbiddenCause; failure?: Failure }> {
  const lanes = other ? [lane, other] : [lane];
  for (const probed of lanes) {
    const result = await send(probed, {
      ...probeRequest(lane.channel.provider.api),
      testsKey: probed === lanes.at(-1),
    });
    if (!result) break;
    const failure = result.ok ? undefined : result.failure;
    if (failure?.class === 'forbidden') continue;
    if (failure && ['park', 'slow_down', 'back_off', 'retry'].includes(REACTIONS[failure.class].do)) return { failure };
    // A complaint about the probe itself also shows that the key was accepted.
    return { cause: probed === lane ? REQUEST_FORBIDDEN : MODEL_FORBIDDEN };
  }
  return {};
}
