import { type Provider, secretVariablesOf } from '../../../config/providers.ts';
import type { Api } from '../../../jobs/conversation/conversation.ts';
import { proxyFor } from '../../../providers/http/proxy.ts';
import type { Failure } from '../../../providers/types.ts';
import { type Finding, fail, warn } from './finding.ts';

export interface FailedCall {
  provider: Provider;
  model: string;
  failure: Failure;
  variables: NodeJS.ProcessEnv;
}

/** The statuses that a proxy itself returns when it does not forward a request. */
const PROXY_STATUSES = [403, 407, 502, 503, 504];

/** Returns the base URL without its query string, because some gateways take the API key there. */
export const displayUrl = ({ base_url }: Provider): string => base_url.replace(/[?#].*/, '');

export function wrongDialect(provider: Provider, working: Api, failure: Failure): Finding {
  return fail(
    `${displayUrl(provider)} uses a different API: a call with ${working} worked, but one with ${provider.api} returned ` +
      `${failure.status === 200 ? 'no usable reply' : `HTTP ${failure.status}`}.`,
    `Set api = "${working}" under [providers.${provider.name}] in sluice.toml, with this base_url and api_key_env.`,
  );
}

/** Gives the likely cause of a failed call, followed by the original error message. */
export function diagnose(call: FailedCall): Finding {
  const finding = diagnoseProxy(call) ?? diagnoseProvider(call);
  return { ...finding, detail: `${finding.detail}\n${call.failure.message}` };
}

function diagnoseProxy({ provider, failure: { status, class: kind }, variables }: FailedCall): Finding | undefined {
  if (!proxyFor(provider.base_url, variables) || kind === 'quota') return undefined;
  if (status !== undefined && !PROXY_STATUSES.includes(status)) return undefined;

  const { protocol, hostname } = new URL(provider.base_url);
  const lowerCase = `${protocol.slice(0, -1)}_proxy`;
  const variable = variables[lowerCase]?.trim() ? lowerCase : lowerCase.toUpperCase();
  const wantsLogin = status === 407 || (status === undefined && kind === 'auth');
  return fail(
    `The call went to the proxy in ${variable}, which ${wantsLogin ? 'refused the login' : 'may be blocking it'}.`,
    `Correct or unset ${variable}, or add ${hostname} to NO_PROXY to bypass the proxy.`,
  );
}

function diagnoseProvider({ provider, model, failure }: FailedCall): Finding {
  const address = displayUrl(provider);
  const table = `[providers.${provider.name}]`;
  const variable = secretVariablesOf(provider).join(' and ');

  switch (failure.class) {
    case 'auth':
    case 'forbidden':
      return variable
        ? fail(`${address} rejected the key in ${variable}.`, `Set ${variable} to a current key for that address.`)
        : fail(
            `${address} requires a key, and none was sent.`,
            `Name the key's variable in api_key_env, under ${table}.`,
          );
    case 'quota': {
      const until = failure.resetAt ? ` until ${new Date(failure.resetAt).toISOString()}` : '';
      return fail(
        `The key works, but its quota is spent${until}.`,
        'Jobs wait and lose nothing. When quota is available again, `sluice resume` retries at once.',
      );
    }
    case 'model':
      return isModelError(failure)
        ? fail(
            `The model "${model}" is unknown at ${address}, or this key has no access to it.`,
            `Correct its name in SLUICE_MODEL or sluice.toml. A [providers.${provider.name}.models."NAME"] table names a model for this provider only.`,
          )
        : fail(`No supported model API was found at ${address}.`, 'Correct base_url: its path is probably wrong.');
    case 'rate':
    case 'ramp':
    case 'overloaded':
    case 'no_capacity':
      return warn(
        `${address} is busy, so ${model} could not be tried.`,
        'Jobs wait until it recovers. Try again in a minute.',
      );
    default:
      if (failure.code === 'ECONNREFUSED') {
        return fail(`The connection to ${address} was refused.`, 'Check the host and port in base_url.');
      }
      return fail(
        `The call to ${model} at ${address} failed.`,
        failure.status === undefined ? 'Check base_url and the network. For a slow model, raise --timeout.' : undefined,
      );
  }
}

/** A 404 is about either the model or the URL path. The hint that Sluice appends mentions "model's name", so skip that. */
const isModelError = ({ message }: Failure): boolean => /model(?!'s name)|no_endpoints/i.test(message);
