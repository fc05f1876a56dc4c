import type {
  Api,
  Conversation,
  Message,
  MessagePart,
  StopReason,
  ToolCall,
  ToolResult,
} from '../jobs/conversation.ts';
import type { ModelSettings } from '../jobs/settings.ts';
import type { Tokens } from '../jobs/usage.ts';
import type { Json } from './json.ts';

export interface Endpoint {
  api: Api;
  /** With or without a trailing slash or `/v1`. */
  baseUrl: string;
  /** Absent for a local server that wants none. */
  key: string | undefined;
  /** Send the key as a bearer token even where the dialect has a header of its own. */
  bearer: boolean;
  /** Sent with every call, in place of any of the same name. Names are in lower case. */
  headers?: Record<string, string>;
  /** Blanked wherever the provider's words are quoted, like the key. */
  secrets?: string[];
  /** The operator's fields for every request to a model. */
  extraBody?: (model: string) => Json;
}

/** Where a request goes. It decides on the fields that only some servers take. */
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
  /** Ask for prompt caching, under a name that is the same for every call of one conversation. */
  cacheKey: string | undefined;
}

export interface Reply {
  /**
   * What to append to the history, with thinking and reasoning untouched. Unless `stop` is `complete` it holds no tool
   * call. It may be empty, where nothing that the model wrote could be sent back.
   */
  messages: Message[];
  stop: StopReason;
}

/** What the provider says that a call used. */
export interface Metering {
  tokens: Tokens;
  /** Its own figure for the cost, where it gives one. */
  costUsd?: number;
  /** The service tier that served the call, where it says. */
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
  /** For people: the status and the provider's words, bounded in length and free of the key. */
  message: string;
  status?: number;
  /** The least wait that the provider asked for. */
  retryAfterMs?: number;
  /** When a spent quota returns, in epoch milliseconds, where the provider says. */
  resetAt?: number;
  /** The trouble is the number of calls at once, not their rate. */
  crowded?: boolean;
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

/** `metering` is absent where the provider reported none. On a failure it is what was reported before the break. */
export type CallResult = { metering: Metering | undefined } & (
  | { ok: true; reply: Reply }
  | {
      ok: false;
      failure: Failure;
      /** The provider had begun to answer, or may have, so it may bill the call. */
      started: boolean;
    }
);

/** The shape of a history in one wire format. Pure. */
export interface History {
  /** A user's turn. */
  userMessage(text: string): Message[];
  /** The answers to all of a reply's tool calls, in order, and then `note`. */
  toolResults(results: ToolResult[], note?: string): Message[];
  /** The visible text and the tool calls of a `Reply`'s messages. */
  read(messages: Message[]): { text: string; toolCalls: ToolCall[] };
  /** Any stretch of a history, part by part and without thinking. */
  parts(messages: Message[]): MessagePart[];
  /** The same as plain text, for a model to summarise. */
  render(messages: Message[]): string;
}

/** For a call that another program wrote: what it adds to the request, and where the response is copied to. */
export interface Passing {
  headers: Record<string, string>;
  search: string;
  onOpen(headers: Readonly<Record<string, string | undefined>>): void;
  /** `isDecided`: the reply is whole, or the stream has reported an error. */
  onData(chunk: Buffer, isDecided: boolean): void;
  onRefusal(status: number, headers: Readonly<Record<string, string | undefined>>, text: string): void;
}

export interface SendOptions {
  passing?: Passing;
  signal: AbortSignal;
  /** The longest silence before the headers, or between two chunks. */
  idleTimeoutMs: number;
  /** Called as the response's headers arrive, which for a long reply is well before its end. */
  onHeaders?: (status: number, readLimits: () => LimitReadings) => void;
}

export interface ProviderClient {
  hostname: string;
  /** The body of a streaming request. It is built apart from sending so that the caller can weigh it first. */
  encode(request: ModelRequest): Buffer;
  /** Applies `extra_body`, the settings and the server's quirks to a body. It returns `body` itself if none changes it. */
  adapt(body: Json, options: RequestOptions): Json;
  /** Returns the names of the quirks that a failure asks for. Later requests to that model keep to them. */
  learnQuirks(model: string, failure: Failure): string[];
  /** One try, with no retry. It never rejects: an abort is a `transient` failure that keeps its partial metering. */
  send(body: Buffer, options: SendOptions): Promise<CallResult>;
  /** Passes on a request to Anthropic's free route for counting tokens. */
  countTokens(
    body: Buffer,
    passing: Pick<Passing, 'headers' | 'search'>,
    signal: AbortSignal,
  ): Promise<{ status: number; text: string }>;
  close(): Promise<void>;
}
