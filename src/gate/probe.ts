import type { Api } from '../jobs/conversation/conversation.ts';
import type { Reason } from '../jobs/states.ts';
import { historyOf } from '../providers/dialects/dialects.ts';
import type { CallResult, Failure } from '../providers/types.ts';
import type { MeteredModelClient } from './metered-model-client.ts';
import { type GateRequest, gateRequestOf } from './request.ts';
import { RETRY_POLICY } from './retry-policy.ts';

/** The smallest harmless request that every provider answers. The Responses API accepts no lower output cap. */
export const probeRequest = (api: Api): GateRequest =>
  gateRequestOf({
    conversation: { system: 'Answer in one word.', tools: [], messages: historyOf(api).userMessage('Say OK.') },
    maxOutputTokens: 16,
  });

/** Why a job fails when it gets a 403 although the key works. */
export interface ForbiddenCause {
  reason: Reason;
  hint: string;
}

const REQUEST_FORBIDDEN: ForbiddenCause = {
  reason: 'refused',
  hint: 'A harmless request succeeded, so a firewall or a filter is blocking the text of this one.',
};
const MODEL_FORBIDDEN: ForbiddenCause = {
  reason: 'invalid_request',
  hint: 'The key works for another model, so it has no access to this one.',
};

/**
 * Finds out whether a 403 was caused by the request, the model or the key, by probing the same model and then another.
 * If the last probe is forbidden too, settling it parks the provider. `send` returns undefined if the provider is
 * parked. The result has a `cause` if the key works, and a `failure` if a probe failed for an unrelated reason.
 */
export async function probeAccess(
  modelClient: MeteredModelClient,
  other: MeteredModelClient | undefined,
  send: (modelClient: MeteredModelClient, probe: GateRequest) => Promise<CallResult | undefined>,
): Promise<{ cause?: ForbiddenCause; failure?: Failure }> {
  const modelClients = other ? [modelClient, other] : [modelClient];
  for (const probed of modelClients) {
    const result = await send(probed, {
      ...probeRequest(modelClient.connection.provider.api),
      isLastProbe: probed === modelClients.at(-1),
    });
    if (!result) break;
    const failure = result.ok ? undefined : result.failure;
    if (failure?.class === 'forbidden') continue;
    if (failure && ['park', 'slow_down', 'back_off', 'retry'].includes(RETRY_POLICY[failure.class].action))
      return { failure };
    // Any other rejection of the probe also shows that the key was accepted.
    return { cause: probed === modelClient ? REQUEST_FORBIDDEN : MODEL_FORBIDDEN };
  }
  return {};
}
