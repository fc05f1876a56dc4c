import type { Dispatcher } from 'undici';
import { oneLine } from '../client/format.ts';
import { checkedUrlOf, type Receiver } from '../config/receivers.ts';
import { type Redact, redactorOf } from '../config/secrets.ts';
import { SetupError } from '../config/setup-error.ts';
import type { NotifyFormat } from '../jobs/notifications.ts';
import { messageOf } from '../jobs/text.ts';
import { dispatcherFor } from '../providers/http/dispatcher.ts';
import { proxyFor } from '../providers/http/proxy.ts';
import { type ResponseHeaders, readRetryAfterMs } from '../providers/rate-limit-headers.ts';
import { dingtalk } from './formats/dingtalk.ts';
import { feishu } from './formats/feishu.ts';
import type { Endpoint, Format, Refusal } from './formats/format.ts';
import { ntfy } from './formats/ntfy.ts';
import { slack } from './formats/slack.ts';
import { webhook } from './formats/webhook.ts';
import type { Message } from './message.ts';

const FORMATS: Record<NotifyFormat, Format> = { webhook, slack, feishu, dingtalk, ntfy };

export const SEND_TIMEOUT_MS = 15_000;
/** Only the start of a response is read, because a wrong URL may lead to a large file. */
const MAX_RESPONSE_BYTES = 16 * 1024;
const MAX_ERROR_LENGTH = 400;
const BAD_MESSAGE_STATUSES = [400, 413, 422];

export interface SendFailure extends Refusal {
  status?: number;
  retryAfterMs?: number;
}

/** Sends messages to one receiver, in its format. */
export class Sender {
  readonly #format: Format;
  readonly #endpoint: Endpoint;
  readonly #dispatcher: Dispatcher;
  readonly #redact: Redact;

  /** Throws a `SetupError` if the receiver's URL or secret is not usable. */
  constructor(receiver: Receiver, variables: NodeJS.ProcessEnv) {
    const url = checkedUrlOf(receiver);
    this.#format = FORMATS[receiver.format];
    this.#endpoint = { url, secret: receiver.secret };
    const problem = this.#format.problemWith?.(this.#endpoint);
    if (problem) throw new SetupError(`[notify.${receiver.name}] cannot be used: ${problem}`);
    this.#dispatcher = dispatcherFor(url, proxyFor(url.href, variables));
    // An error page may quote only the path or the query, and either can hold the token.
    this.#redact = redactorOf([url.href, url.pathname, ...url.searchParams.values(), receiver.secret]);
  }

  /** Makes one request, and returns nothing if the receiver took the message. */
  async send(message: Message): Promise<SendFailure | undefined> {
    const failure = await this.#post(message).catch((error: unknown) => ({
      error: `No response: ${messageOf(error) || (error as NodeJS.ErrnoException).code}`,
      isAboutMessage: false,
    }));
    return failure && { ...failure, error: oneLine(this.#redact(failure.error), MAX_ERROR_LENGTH) };
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #post(message: Message): Promise<SendFailure | undefined> {
    const { url, headers, body } = this.#format.request(message, this.#endpoint, Date.now());
    const response = await this.#dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'sluice', ...headers },
      body,
      signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
    });
    const { statusCode: status } = response;
    const text = await readStart(response.body);
    if (status < 300) return this.#format.refusalIn?.(text);
    return {
      error: `HTTP ${status}: ${status < 400 ? 'Redirects are not followed. Give the new URL.' : text || 'no body'}`,
      isAboutMessage: BAD_MESSAGE_STATUSES.includes(status),
      status,
      retryAfterMs: readRetryAfterMs(response.headers as ResponseHeaders, Date.now()),
    };
  }
}

async function readStart(body: AsyncIterable<Buffer>): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const chunk of body) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= MAX_RESPONSE_BYTES) break;
  }
  return start.toString();
}
