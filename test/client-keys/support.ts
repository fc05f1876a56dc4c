import { simulate, startInProcess } from '../support/daemon.ts';

export const ASK = { model: 'test-model', max_tokens: 4000, messages: [{ role: 'user', content: 'TASK:private' }] };

/** Creates a key, and returns it with a function that makes a call with it. */
export async function createKey(sluice, fields = {}) {
  const created = await sluice.ok('POST', '/v1/client-keys', { name: 'laptop', ...fields });
  const ask = (body = {}, signal) =>
    fetch(`${created.base_url}/v1/messages`, {
      method: 'POST',
      headers: { 'x-api-key': created.key },
      body: JSON.stringify({ ...ASK, ...body }),
      signal,
    });
  return { ...created, ask };
}

export async function start(simulatorOptions = {}, options = {}) {
  const simulator = await simulate({ script: () => ({ text: 'Hello' }), ...simulatorOptions });
  return { simulator, sluice: await startInProcess(simulator, { workers: 0, ...options }) };
}

export const keysOf = async (sluice) => (await sluice.ok('GET', '/v1/client-keys')).items;
export const inFlight = async (sluice) => (await sluice.ok('GET', '/v1/limits')).providers.main.in_flight;
