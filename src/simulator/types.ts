import type { IncomingHttpHeaders } from 'node:http';

export type Api = 'anthropic' | 'openai-chat' | 'openai-responses';

/** What a request says, in the same terms for every dialect. */
export interface CallSummary {
  /** In order of arrival, from 1. Rejected calls are numbered too. */
  number: number;
  api: Api;
  model: string;
  /** The name in the first `TASK:<name>` of a user's message. */
  task: string | undefined;
  /** How many assistant turns the request holds. */
  turn: number;
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** All the user's text and tool results since the last assistant turn. */
  lastInput: string;
  /** The tool results among them. OpenAI's formats have no error flag, so there it means "begins with `Error`". */
  results: { content: string; isError: boolean }[];
  /** OpenAI's formats let a request leave it out. */
  maxOutputTokens: number | undefined;
}

export interface Call extends CallSummary {
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
}

export interface ScriptedReply {
  text?: string;
  thinking?: string;
  /** A string is sent as the arguments just as it is, which lets a script write broken JSON. */
  tools?: [name: string, input: unknown][];
  /** A truncated answer with tools ends in the middle of the last one's arguments. */
  stop?: 'truncated' | 'refused';
}

export type Script = (call: Call) => ScriptedReply | Promise<ScriptedReply>;

/** A response to send as it is. A body that is not a string is sent as JSON. */
export interface RawResponse {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** A failure after the call was admitted, so its input is billed. */
export type StreamFault =
  /** The socket drops half-way through the reply. */
  | 'cut'
  /** The headers and the first event, then silence. */
  | 'hang'
  /** Not even the headers. */
  | 'silent'
  /** A 200 and half the reply, then the dialect's `overloaded`. A call that does not stream gets just the error. */
  | 'stream_error';

export type Fault = StreamFault | 'overloaded' | 'server_error' | 'quota' | RawResponse;

export const DIMENSIONS = ['requests', 'input_tokens', 'output_tokens', 'tokens'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

/** Each dimension is a rate per minute, shared by all models and dialects. */
export interface Limits extends Partial<Record<Dimension, number>> {
  /** How the rates are enforced. Default: a token bucket. */
  shape?: 'bucket' | 'fixed_window' | 'sliding_log';
  /** How many seconds' worth a full bucket holds, or the length of a window. Default 60. */
  burstSeconds?: number;
  maxInFlight?: number;
  /** Whether the unused part of the output cap is refunded. OpenAI's docs do not say. Default true. */
  refundReserve?: boolean;
}

export interface SimulatorOptions {
  script: Script;
  /** The one key that is accepted. Default: a made-up one, in `Simulator.key`. */
  key?: string;
  /** Default: any free port. */
  port?: number;
  limits?: Limits;
  /** When false, nothing tells a client the limits, their kind or how long to wait. Default true. */
  limitHeaders?: boolean;
  /** Headers that replace the true ones in a call's response, such as a wrong limit. */
  headers?: (call: CallSummary) => Record<string, string> | undefined;
  /** Default true. */
  promptCache?: boolean;
  /** The shortest prefix that is cached. Default: what is documented for a model of that name, or 0 for a made-up one. */
  minCacheTokens?: number;
  /** Replaces the lifetime of every cached prefix. Default: 5 minutes or an hour for Claude, and 30 minutes for others. */
  cacheTtlMs?: number;
  /** UTF-8 bytes per token. Default 4. */
  bytesPerToken?: number;
  /** Takes the place of `bytesPerToken`. It is given each block of a prompt or an answer. */
  countTokens?: (text: string) => number;
  /** Default: counted from the answer. Never more than the request's cap is billed. */
  outputTokens?: number | ((call: Call) => number);
  /** The time before the response begins. What a call writes to the cache can be read only after it. Default 0. */
  firstTokenMs?: (call: Call) => number;
  /** The time to write the answer. A stream's headers and first event go out before it. */
  latencyMs?: (call: Call) => number;
  contextTokens?: number;
  /** Default: any model exists. */
  models?: string[];
  /** Called only for calls that would otherwise be served, so a one-off fault is never lost to a 429. */
  fault?: (call: Call) => Fault | undefined;
  /** The time in epoch milliseconds, for the buckets, the cache and the ledger. */
  now?: () => number;
}

/** `input_tokens` excludes cached tokens. */
export interface Tokens {
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
}

export type Outcome =
  /** The whole reply was sent. */
  | 'served'
  /** A 429 from the limits. */
  | 'throttled'
  /** A 400 for the request's shape, history or length. */
  | 'rejected'
  /** A wrong key or an unknown model. */
  | 'denied'
  /** A scripted fault, whatever its status, or a script that threw. */
  | 'faulted'
  /** The client disconnected first. */
  | 'abandoned';

/** A call is recorded as it arrives, and the record is filled in as it goes. */
export interface CallRecord extends CallSummary {
  /** 0 until the headers are sent. */
  status: number;
  outcome: Outcome | undefined;
  /** The error message that the client received. */
  error: string | undefined;
  /** What was billed. */
  tokens: Tokens;
  /** In epoch milliseconds. */
  startedAt: number;
  endedAt: number | undefined;
  /** The call was served although the same turn of the same conversation already had a usable reply. */
  repeat: boolean;
}

export interface Totals {
  served: number;
  throttled: number;
  rejected: number;
  faulted: number;
  /** Calls that are a `repeat`. */
  paidTwice: number;
  /** Tasks that paid again for the first turn of a conversation. */
  restartedTasks: number;
  /** Tasks that received a usable reply with no tool call. */
  finishedTasks: number;
  /** All that was billed, broken calls included. */
  tokens: Tokens;
  peakInFlight: number;
  /** From the first call's start to the last one's end. */
  seconds: number;
  /** The minimum time in which the limits, starting full, would allow the served calls that are not repeats. */
  floorSeconds: number;
}

export interface Simulator {
  /** The base URL, without `/v1`. */
  url: string;
  key: string;
  calls: readonly CallRecord[];
  inFlight(): number;
  ledger(): Totals;
  /** Drops every connection, and resolves once each call's record is final. */
  close(): Promise<void>;
}
