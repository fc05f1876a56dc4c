import { type Provider, secretVariablesOf } from '../../../config/providers.ts';
import type { Api } from '../../../jobs/conversation.ts';
import { proxyFor } from '../../../providers/http/proxy.ts';
import type { Failure } from '../../../providers/types.ts';
import { type Finding, fail, warn } from './finding.ts';

export interface FailedCall {
  provider: Provider;
  model: string;
  failure: Failure;
  variables: NodeJS.ProcessEnv;
}

/** What a proxy answers in the provider's place when it cannot, or will not, pass a call on. */
const PROXY_STATUSES = [403, 407, 502, 503, 504];

/** Without the query, where some gateways take a key. */
export const addressOf = ({ base_url }: Provider): string => base_url.replace(/[?#].*/, '');

export function wrongDialect(provider: Provider, working: Api, failure: Failure): Finding {
  return fail(
    `${addressOf(provider)} speaks another dialect: it answered over ${working}, but over ${provider.api} it gave ` +
      `${failure.status === 200 ? 'no usable reply' : `HTTP ${failure.status}`}.`,
    `Set api = "${working}" under [providers.${provider.name}] in sluice.toml, with this base_url and api_key_env.`,
  );
}

/** Says in plain words why a call failed, and then quotes the failure itself. */
export function explain(call: FailedCall): Finding {
  const finding = blameProxy(call) ?? blameProvider(call);
  return { ...finding, detail: `${finding.detail}\n${call.failure.message}` };
}

function blameProxy({ provider, failure: { status, class: kind }, variables }: FailedCall): Finding | undefined {
  if (!proxyFor(provider.base_url, variables) || kind === 'quota') return undefined;
  if (status !== undefined && !PROXY_STATUSES.includes(status)) return undefined;

  const { protocol, hostname } = new URL(provider.base_url);
  const lowerCase = `${protocol.slice(0, -1)}_proxy`;
  const variable = variables[lowerCase]?.trim() ? lowerCase : lowerCase.toUpperCase();
  const wantsLogin = status === 407 || (status === undefined && kind === 'auth');
  return fail(
    `The call went to the proxy in ${variable}, which ${wantsLogin ? 'refused the login' : 'may be in the way'}.`,
    `Correct or unset ${variable}, or add ${hostname} to NO_PROXY to go round it.`,
  );
}

function blameProvider({ provider, model, failure }: FailedCall): Finding {
  const address = addressOf(provider);
  const table = `[providers.${provider.name}]`;
  const variable = secretVariablesOf(provider).join(' and ');

  switch (failure.class) {
    case 'auth':
    case 'forbidden':
      return variable
        ? fail(`${address} rejected the key in ${variable}.`, `Set ${variable} to a current key for that address.`)
        : fail(`${address} wants a key, and none was sent.`, `Name the key's variable in api_key_env, under ${table}.`);
    case 'quota': {
      const until = failure.resetAt ? ` until ${new Date(failure.resetAt).toISOString()}` : '';
      return fail(
        `The key works, but its quota is spent${until}.`,
        'Jobs wait meanwhile and lose nothing. Once there is more, `sluice resume` tries again at once.',
      );
    }
    case 'model':
      return isAboutTheModel(failure)
        ? fail(
            `The model "${model}" is unknown at ${address}, or closed to this key.`,
            `Correct its name in SLUICE_MODEL or sluice.toml. A [providers.${provider.name}.models."NAME"] table names one for this provider alone.`,
          )
        : fail(`No dialect found a model API at ${address}.`, 'Correct base_url: its path is probably wrong.');
    case 'rate':
    case 'ramp':
    case 'overloaded':
    case 'no_capacity':
      return warn(`${address} is busy, so ${model} could not be tried.`, 'Jobs wait this out. Try again in a minute.');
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

/** A 404 means the model or the route. Every such message ends in advice on "the model's name", which tells nothing. */
const isAboutTheModel = ({ message }: Failure): boolean => /model(?!'s name)|no_endpoints/i.test(message);
