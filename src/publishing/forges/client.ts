import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { messageOf } from '../../jobs/text.ts';
import { dispatcherFor } from '../../providers/http/dispatcher.ts';
import { proxyFor } from '../../providers/http/proxy.ts';
import { type ResponseHeaders, readRetryAfterMs } from '../../providers/rate-limit-headers.ts';
import { instantMs } from '../../providers/times.ts';
import type { Publications } from '../../store/publications.ts';
import { ForgeError } from '../errors.ts';
import type { Call, Pulls } from './forge.ts';
import type { Forge } from './forges.ts';

const TIMEOUT_MS = 60_000;
const MAX_REPLY_BYTES = 32 * 2 ** 20;
const MAX_ERROR_LENGTH = 500;
/** The delays after a server error or a lost connection. Repeating a create is safe, because forges refuse a second. */
const RETRY_DELAYS_MS = [500, 2000, 8000];
const MAX_THROTTLES = 8;
/** GitHub asks for this wait when it names none, and for a longer one each time. */
const DEFAULT_THROTTLE_MS = 60_000;
const MAX_THROTTLE_MS = 3_600_000;

const HINTS: Record<number, string> = {
  401: 'Check the token in the variable that token_env names.',
  403: 'Check that the token may write pull requests in this project.',
  404: 'Check api_url and the project, that the token can see the project, and that `remote` is its repository.',
  422: 'Check that `remote` is the project’s repository, and that it has the base branch.',
};

export interface ForgeClientOptions {
  publications: Pick<Publications, 'tryStartPause' | 'restartPause'>;
  /** Read only for the proxy variables. */
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Called with the reason when a rate limit starts a wait, and with undefined when the wait ends. */
  onWait(detail: string | undefined): Promise<void>;
}

interface Reply {
  /** Undefined if the forge could not be reached. `text` then gives the cause. */
  status: number | undefined;
  headers: ResponseHeaders;
  text: string;
}

/** Calls one forge at its pace, which all of Sluice's processes share. It follows no redirect, so the token stays there. */
export class ForgeClient {
  readonly forge: Forge;
  readonly #options: ForgeClientOptions;
  readonly #url: URL;
  readonly #dispatcher: Dispatcher;

  constructor(forge: Forge, options: ForgeClientOptions) {
    this.forge = forge;
    this.#options = options;
    this.#url = new URL(forge.apiUrl);
    this.#dispatcher = dispatcherFor(this.#url, proxyFor(forge.apiUrl, options.env));
  }

  pulls(project: string): Pulls {
    return this.forge.kind.pulls(this.#call, project);
  }

  /** Runs `action` once the forge's interval for that kind of action has passed since the last one. */
  async paced<Result>(kind: 'write' | 'push', action: () => Promise<Result>): Promise<Result> {
    const { publications, signal } = this.#options;
    const [name, intervalMs] = [`${this.forge.name}:${kind}`, Math.ceil(this.forge.intervalSeconds[kind] * 1000)];
    if (intervalMs === 0) return action();
    for (let ms; (ms = await publications.tryStartPause(name, intervalMs)) > 0; )
      await sleep(ms, undefined, { signal });
    const result = await action();
    await publications.restartPause(name, intervalMs);
    return result;
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  readonly #call: Call = async (schema, method, path, body) => {
    const send = () => this.#send(method, path, body);
    const { status, text } = await this.#withRetries(method === 'GET' ? send : () => this.paced('write', send));
    const subject = `The forge "${this.forge.name}"`;
    if (!status) throw new ForgeError(`${subject} could not be reached: ${text}. Check api_url and the network.`);
    if (status >= 300) {
      const cause = text.replaceAll(this.forge.token, '[redacted]').replace(/\s+/g, ' ').slice(0, MAX_ERROR_LENGTH);
      const hint = status < 400 ? 'The project may have moved. Check api_url and the project.' : (HINTS[status] ?? '');
      throw new ForgeError(`${subject} answered ${method} ${path} with ${status}: ${cause} ${hint}`.trim(), status);
    }
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      throw new ForgeError(`${subject} gave an unexpected answer to ${method} ${path}. Check its kind and api_url.`);
    }
  };

  async #withRetries(send: () => Promise<Reply>): Promise<Reply> {
    const { signal } = this.#options;
    const delays = [...RETRY_DELAYS_MS];
    for (let throttles = 0; ; ) {
      const reply = await send();
      const throttleMs = throttleMsOf(reply, throttles);
      if (throttleMs !== undefined && throttles++ < MAX_THROTTLES) {
        const until = new Date(Date.now() + throttleMs).toISOString();
        await this.#options.onWait(`The forge "${this.forge.name}" is limiting the rate of calls until ${until}.`);
        await sleep(throttleMs, undefined, { signal });
        await this.#options.onWait(undefined);
      } else if ((reply.status ?? 500) >= 500 && delays.length > 0) await sleep(delays.shift(), undefined, { signal });
      else return reply;
    }
  }

  async #send(method: string, path: string, body: object | undefined): Promise<Reply> {
    const { kind, token } = this.forge;
    try {
      const response = await this.#dispatcher.request({
        origin: this.#url.origin,
        path: this.#url.pathname.replace(/\/+$/, '') + path,
        method: method as Dispatcher.HttpMethod,
        headers: { 'user-agent': 'sluice', 'content-type': 'application/json', ...kind.headers(token) },
        body: body && JSON.stringify(body),
        signal: this.#options.signal,
        headersTimeout: TIMEOUT_MS,
        bodyTimeout: TIMEOUT_MS,
      });
      return { status: response.statusCode, headers: firstValues(response.headers), text: await read(response.body) };
    } catch (error) {
      this.#options.signal.throwIfAborted();
      return { status: undefined, headers: {}, text: messageOf(error) || String((error as { code?: string }).code) };
    }
  }
}

const firstValues = (headers: Dispatcher.ResponseData['headers']): ResponseHeaders =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat()[0]]));

async function read(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    if ((bytes += chunk.length) > MAX_REPLY_BYTES) throw new Error('its answer is larger than 32 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** How long a rate limit asks the caller to wait. Undefined if the reply is not a rate limit's. GitHub also uses 403. */
function throttleMsOf({ status, headers, text }: Reply, earlierThrottles: number): number | undefined {
  if (status !== 429 && status !== 403) return undefined;
  const now = Date.now();
  const isSpent = (headers['x-ratelimit-remaining'] ?? headers['ratelimit-remaining']) === '0';
  const resetAt = isSpent ? instantMs(headers['x-ratelimit-reset'] ?? headers['ratelimit-reset']) : undefined;
  const statedMs = readRetryAfterMs(headers, now) ?? (resetAt && Math.max(1000, resetAt - now));
  if (statedMs === undefined && status === 403 && !/rate limit/i.test(text)) return undefined;
  return Math.min(statedMs ?? DEFAULT_THROTTLE_MS * 2 ** earlierThrottles, MAX_THROTTLE_MS);
}
