import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { onTestFinished } from 'vitest';
import { steps } from '../../src/simulator/script.ts';
import { type Api, type Simulator, type SimulatorOptions, startSimulator } from '../../src/simulator/simulator.ts';

export const APIS: Api[] = ['anthropic', 'openai-chat', 'openai-responses'];
export const MODES = APIS.flatMap((api) => [true, false].map((stream) => ({ api, stream })));

/** A simulator on a clock that only the test moves. One byte is one token, so that sums can be checked by eye. */
export async function simulate(options: Partial<SimulatorOptions> = {}) {
  let now = Date.parse('2030-01-01T00:00:00Z');
  const simulator = await startSimulator({ script: steps(), bytesPerToken: 1, now: () => now, ...options });
  onTestFinished(() => simulator.close());
  return { ...simulator, advance: (ms: number) => void (now += ms) };
}

export const anthropicSdk = ({ url, key }: Simulator) =>
  new Anthropic({ baseURL: url, apiKey: key, authToken: null, maxRetries: 0, logLevel: 'off' });

export const openaiSdk = ({ url, key }: Simulator) =>
  new OpenAI({ baseURL: `${url}/v1`, apiKey: key, organization: null, project: null, maxRetries: 0, logLevel: 'off' });

export const user = (content: unknown) => ({ role: 'user', content });

/** A request that bypasses the SDKs, for tests of headers and of bodies that no SDK would send. */
export function post({ url, key }: Simulator, api: Api, history: unknown[], extra: object = {}, signal?: AbortSignal) {
  const [path, body] = {
    anthropic: ['messages', { messages: history, max_tokens: 100 }],
    'openai-chat': ['chat/completions', { messages: history, max_completion_tokens: 100 }],
    'openai-responses': ['responses', { input: history, max_output_tokens: 100 }],
  }[api] as [string, object];
  return fetch(`${url}/v1/${path}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ model: 'm', ...body, ...extra }),
    signal,
  });
}

/** Like `post`, but reads the response to its end. */
export async function ask(simulator: Simulator, api: Api, history: string | unknown[], extra: object = {}) {
  const response = await post(simulator, api, typeof history === 'string' ? [user(history)] : history, extra);
  const text = await response.text();
  const headers = Object.fromEntries(response.headers);
  return {
    status: response.status,
    headers,
    text,
    body: headers['content-type'] === 'application/json' && JSON.parse(text),
  };
}
