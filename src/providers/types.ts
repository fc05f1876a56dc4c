import type {
  Api,
  Conversation,
  Message,
  MessagePart,
  StopReason,
  ToolCall,
  ToolResult,
} from '../jobs/conversation/conversation.ts';
import type { ModelSettings } from '../jobs/fields/settings.ts';
import type { Tokens } from '../jobs/usage.ts';
import type { Json } from './json.ts';

export interface Endpoint {
  api: Api;
  /** With or without a trailing slash or `/v1`. */
  baseUrl: string;
  /** Absent for a local server that needs no key. */
  key: string | undefined;
  /** Send the key as a bearer token even where the dialect has a header of its own. */
  bearer: boolean;
  /** Sent with every call, in place of any of the same name. Names are in lower case. */
  headers?: Record<string, string>;
  /** Values that are redacted from the provider's error text, like the key. */
  secrets?: string[];
  /** The operator's fields for every request to a model. */
  extraBody?: (model: string) => Json;
}

/** The host and model of a request. They decide the fields that only some servers accept. */
export interface Target {
  hostname: string;
  model: string;
}

export interface RequestOptions {
  model: string;
  maxOutputTokens: number;
  settings?: ModelSettings;
}

export interface ModelRequest extends RequestOptions {
  conversation: Conversation;
  /** Turns prompt caching on. The key is the same for all calls that should share a cache. */
  cacheKey: string | undefined;
}

export interface Reply {
  /**
   * The messages to append to the history, with thinking and reasoning unchanged. They hold no tool call unless `stop`
   * is `complete`. The list is empty if nothing that the model wrote can be sent back.
   */
  messages: Message[];
  stop: StopReason;
}

/** The usage that the provider reported for a call. */
export interface Metering {
  tokens: Tokens;
  /** The cost, if the provider reported one. */
  costUsd?: number;
  /** The service tier that served the call, if the provider reported it. */
  serviceTier?: string;
}

export type FailureClass =
  | 'quota'
  | 'auth'
  | 'forbidden'
  | 'rate'
  | 'ramp'
  | 'overloaded'
  | 'no_capacity'
  | 'never_fits'
  | 'output_cap'
  | 'context'
  | 'too_large'
  | 'model'
  | 'refused'
  | 'bad_history'
  | 'invalid'
  | 'transient';

export interface Failure {
  class: FailureClass;
  /** The status and the provider's error text, for people to read. It is bounded in length and free of secrets. */
  message: string;
  status?: number;
  /** The minimum wait that the provider asked for. */
  retryAfterMs?: number;
  /** When a spent quota resets, in epoch milliseconds, if known. */
  resetAt?: number;
  /** The limit is on concurrent calls, not on their rate. */
  isConcurrencyLimit?: boolean;
  /** The server, or the one behind its gateway, may be down. */
  mayBeOutage?: boolean;
  /** The same request may be accepted with a lower output cap. */
  mayFitLowerCap?: boolean;
  /** The system error of a call that got no response, such as `ECONNREFUSED`. */
  code?: string;
}

export const DIMENSIONS = ['requests', 'input_tokens', 'output_tokens', 'tokens'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

/** One rate limit, as a response's headers describe it. */
export interface LimitReading {
  perMinute: number;
  remaining: number;
  /** How far `remaining` may be from the truth, where the provider rounds it. */
  tolerance: number;
  /** How long until the bucket is full. */
  fullInMs?: number;
}
export type LimitReadings = Partial<Record<Dimension, LimitReading>>;

/** By window, the share of a quota that is used, and the milliseconds until it resets. */
export type QuotaReadings = Record<string, { used: number; resets_in?: number }>;

/** `metering` is absent if the provider reported no usage. After a failure it is the usage reported until then. */
export type CallResult = { metering: Metering | undefined } & (
  | { ok: true; reply: Reply }
  | {
      ok: false;
      failure: Failure;
      /** The provider had begun to answer, or may have, so it may bill the call. */
      started: boolean;
    }
);

/** Builds and reads conversation messages in one wire format. Every method is pure. */
export interface History {
  /** A user's turn. */
  userMessage(text: string): Message[];
  /** The results of all of a reply's tool calls, in order, followed by `note`. */
  toolResults(results: ToolResult[], note?: string): Message[];
  /** The visible text and the tool calls of a `Reply`'s messages. */
  read(messages: Message[]): { text: string; toolCalls: ToolCall[] };
  /** Messages as a list of parts, without thinking. */
  parts(messages: Message[]): MessagePart[];
  /** Messages as plain text, for a model to summarise. */
  render(messages: Message[]): string;
}

/** For a gateway request: the headers and query that it adds, and callbacks that receive a copy of the response. */
export interface Passthrough {
  headers: Record<string, string>;
  search: string;
  onOpen(headers: Readonly<Record<string, string | undefined>>): void;
  /** `isFinal` is true once the reply is complete or the stream has reported an error. */
  onData(chunk: Buffer, isFinal: boolean): void;
  onErrorResponse(status: number, headers: Readonly<Record<string, string | undefined>>, text: string): void;
}

export interface SendOptions {
  passthrough?: Passthrough;
  signal: AbortSignal;
  /** The longest silence before the headers, or between two chunks. */
  idleTimeoutMs: number;
  /** Called as the response's headers arrive, which for a long reply is well before its end. */
  onHeaders?: (status: number, readLimits: () => LimitReadings, readQuota: () => QuotaReadings | undefined) => void;
  /** Called once a stream shows that the model has read the request, with the usage that it has reported so far. */
  onInputRead?: ((metering: Metering | undefined) => void) | undefined;
}

export interface ProviderClient {
  hostname: string;
  /** Encodes the body of a streaming request. */
  encode(request: ModelRequest): Buffer;
  /** Applies `extra_body`, the settings and the server's quirks to a body. It returns `body` itself if none changes it. */
  adapt(body: Json, options: RequestOptions): Json;
  /**
   * Returns the names of the quirks that a failure shows to be needed, and applies them to later requests to that
   * model.
   */
  learnQuirks(model: string, failure: Failure): string[];
  /** One try, with no retry. It never rejects: an abort is a `transient` failure that keeps its partial metering. */
  send(body: Buffer, options: SendOptions): Promise<CallResult>;
  /** Forwards a request to Anthropic's free route for counting tokens. */
  countTokens(
    body: Buffer,
    passthrough: Pick<Passthrough, 'headers' | 'search'>,
    signal: AbortSignal,
  ): Promise<{ status: number; text: string }>;
  close(): Promise<void>;
}
