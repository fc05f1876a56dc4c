import type { Config } from '../../../config/config.ts';
import { invalidSecretVariables, type Provider } from '../../../config/providers.ts';
import type { Setup } from '../../../config/setup.ts';
import { probeRequest } from '../../../gate/probe.ts';
import { openProviderConnection } from '../../../gate/provider-connection.ts';
import { APIS, type Api } from '../../../jobs/conversation.ts';
import type { Failure } from '../../../providers/types.ts';
import { addressOf, explain, wrongDialect } from './diagnosis.ts';
import { type Finding, fail, ok } from './finding.ts';
import { checkKey } from './key.ts';

/** Costs one tiny call if all is well, and up to one more for each other dialect if not. */
export async function checkProvider(setup: Setup, provider: Provider, timeoutSeconds: number): Promise<Finding[]> {
  const { variables } = setup.environment;
  const brokenHeaders = invalidSecretVariables(provider).filter((variable) => variable !== provider.api_key_env);
  const findings = [
    ...checkKey(provider, variables),
    ...brokenHeaders.map((name) => fail(`${name} holds a character that no header can carry.`, 'Copy it again.')),
  ];
  const model = modelFor(setup.config, provider);
  if (!model) {
    findings.push(fail('No model is set, so no call was made.', 'Set SLUICE_MODEL, or `model` under [defaults].'));
  }
  if (!model || findings.some(({ status }) => status === 'fail')) return findings;

  const call = (api: Api): Promise<Failure | undefined> =>
    tinyCall({ ...provider, api }, model, variables, timeoutSeconds);
  const failure = await call(provider.api);
  if (!failure) return [...findings, ok(`${model} answered at ${addressOf(provider)}, over ${provider.api}.`)];

  const others = mayBeTheDialect(failure) ? APIS.filter((api) => api !== provider.api) : [];
  const outcomes = await Promise.all(others.map(call));
  const working = others.find((_, index) => !outcomes[index]);
  const finding = working ? wrongDialect(provider, working, failure) : explain({ provider, model, failure, variables });
  return [...findings, { ...finding, detail: setup.redact(finding.detail) }];
}

/** The model that this provider is most likely to be asked for. */
function modelFor({ defaults, agents }: Config, { name, models }: Provider): string | undefined {
  const users = [defaults, ...agents.values()].filter((user) => (user.provider ?? defaults.provider) === name);
  const candidates = [...users.map((user) => user.model), ...Object.keys(models), defaults.model];
  return candidates.find((model) => model && model !== 'inherit');
}

/** A server of another dialect has no such route, looks for the key in another header, or answers in another shape. */
const mayBeTheDialect = ({ class: kind, status }: Failure): boolean =>
  status !== undefined &&
  status !== 407 &&
  (['model', 'auth', 'forbidden', 'invalid'].includes(kind) || status === 200 || status === 501);

/** It goes round the gate, so that it needs no Redis and reaches a provider that is parked. */
async function tinyCall(
  provider: Provider,
  model: string,
  variables: NodeJS.ProcessEnv,
  seconds: number,
): Promise<Failure | undefined> {
  const { client } = openProviderConnection(provider, variables);
  const probe = probeRequest(provider.api);
  const terms = { model, cap: probe.maxOutputTokens, budgeted: false, cacheKey: undefined };
  const signal = AbortSignal.timeout(seconds * 1000);
  // The deadline covers silence too, so the idle timeout is set beyond it.
  const send = () => client.send(probe.encode(client, terms), { signal, idleTimeoutMs: 2 * seconds * 1000 });
  let result = await send();
  if (!result.ok && client.learnQuirks(model, result.failure).length > 0) result = await send();
  const timedOut = signal.aborted;
  await client.close();
  if (result.ok) return undefined;
  return timedOut ? { class: 'transient', message: `No reply came within ${seconds} s.` } : result.failure;
}
