export const APIS = ['anthropic', 'openai-chat', 'openai-responses'] as const;
export type Api = (typeof APIS)[number];

/** One message of a conversation, in the provider's own format. Only the provider's dialect reads its fields. */
export type Message = Record<string, unknown>;

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  parameters: Record<string, unknown>;
}

/** Thinking signatures cover all three fields, so `system` and `tools` are frozen and `messages` only grows. */
export interface Conversation {
  system: string;
  tools: ToolSpec[];
  messages: Message[];
  /**
   * The lengths, in ascending order, of the prefixes of the first message's text that other jobs send too. It is absent
   * from a conversation that is not cached across jobs.
   */
  shared_prefix_lengths?: number[] | undefined;
}

export interface ToolCall {
  id: string;
  name: string;
  /** The parsed arguments, or the raw text where the model wrote something that is not JSON. */
  input: unknown;
}

export interface ToolResult {
  /** The id of the call that this answers. */
  id: string;
  content: string;
  isError: boolean;
}

export const PART_KINDS = ['text', 'tool_call', 'tool_result', 'tool_error'] as const;

/** A part of a message, for display. `name` is the author of a text, or the tool that is called. */
export interface MessagePart {
  kind: (typeof PART_KINDS)[number];
  name?: string;
  text: string;
}

/**
 * Why the model stopped.
 * - `complete`: the model finished its turn, with or without tool calls.
 * - `truncated`: the output cap, or anything else, cut the reply short.
 * - `paused`: the provider ended the turn early and expects to be called again.
 * - `context_full`: the reply reached the end of the context window.
 * - `refused`: the model or a content filter declined.
 */
export type StopReason = 'complete' | 'truncated' | 'paused' | 'context_full' | 'refused';
