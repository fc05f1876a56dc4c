import type { Config } from '../../../config/config.ts';
import { invalidSecretVariables, type Provider } from '../../../config/providers.ts';
import type { Setup } from '../../../config/setup.ts';
import { probeRequest } from '../../../gate/probe.ts';
import { openProviderConnection } from '../../../gate/provider-connection.ts';
import { APIS, type Api } from '../../../jobs/conversation/conversation.ts';
import type { Failure } from '../../../providers/types.ts';
import { diagnose, displayUrl, wrongDialect } from './diagnosis.ts';
import { type Finding, fail, ok } from './finding.ts';
import { checkKey } from './key.ts';

/** Makes one small model call. If that fails, it may make one more with each of the other dialects. */
export async function checkProvider(setup: Setup, provider: Provider, timeoutSeconds: number): Promise<Finding[]> {
  const { variables } = setup.environment;
  const brokenHeaders = invalidSecretVariables(provider).filter((variable) => variable !== provider.api_key_env);
  const findings = [
    ...checkKey(provider, variables),
    ...brokenHeaders.map((name) =>
      fail(`${name} contains a character that is not allowed in an HTTP header.`, 'Copy it again.'),
    ),
  ];
  const model = modelFor(setup.config, provider);
  if (!model) {
    findings.push(fail('No model is set, so no call was made.', 'Set SLUICE_MODEL, or `model` under [defaults].'));
  }
  if (!model || findings.some(({ status }) => status === 'fail')) return findings;

  const call = (api: Api): Promise<Failure | undefined> =>
    probeModel({ ...provider, api }, model, variables, timeoutSeconds);
  const failure = await call(provider.api);
  if (!failure) return [...findings, ok(`${model} answered at ${displayUrl(provider)}, using ${provider.api}.`)];

  const others = mayBeWrongDialect(failure) ? APIS.filter((api) => api !== provider.api) : [];
  const outcomes = await Promise.all(others.map(call));
  const working = others.find((_, index) => !outcomes[index]);
  const finding = working
    ? wrongDialect(provider, working, failure)
    : diagnose({ provider, model, failure, variables });
  return [...findings, { ...finding, detail: setup.redact(finding.detail) }];
}

/** Picks the model that jobs are most likely to request from this provider. */
function modelFor({ defaults, agents }: Config, { name, models }: Provider): string | undefined {
  const users = [defaults, ...agents.values()].filter((user) => (user.provider ?? defaults.provider) === name);
  const candidates = [...users.map((user) => user.model), ...Object.keys(models), defaults.model];
  return candidates.find((model) => model && model !== 'inherit');
}

/** A server with another dialect lacks the path, expects the key in another header, or replies in another format. */
const mayBeWrongDialect = ({ class: kind, status }: Failure): boolean =>
  status !== undefined &&
  status !== 407 &&
  (['model', 'auth', 'forbidden', 'invalid'].includes(kind) || status === 200 || status === 501);

/** Bypasses the gate, so that the call needs no Redis and also reaches a parked provider. */
async function probeModel(
  provider: Provider,
  model: string,
  variables: NodeJS.ProcessEnv,
  seconds: number,
): Promise<Failure | undefined> {
  const { client } = openProviderConnection(provider, variables);
  const probe = probeRequest(provider.api);
  const params = { model, cap: probe.maxOutputTokens, budgeted: false, cacheKey: undefined };
  const signal = AbortSignal.timeout(seconds * 1000);
  // The overall timeout also covers an idle connection, so the idle timeout is set longer.
  const send = () => client.send(probe.encode(client, params), { signal, idleTimeoutMs: 2 * seconds * 1000 });
  let result = await send();
  if (!result.ok && client.learnQuirks(model, result.failure).length > 0) result = await send();
  const timedOut = signal.aborted;
  await client.close();
  if (result.ok) return undefined;
  return timedOut ? { class: 'transient', message: `No reply came within ${seconds} s.` } : result.failure;
}
