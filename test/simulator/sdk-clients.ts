import type { Api, Simulator } from '../../src/simulator/simulator.ts';
import { anthropicSdk, openaiSdk } from './support.ts';

/** A reply as an official SDK understood it. */
interface SdkReply {
  id: string;
  /** What to append to the history. */
  messages: any[];
  thinking: string | undefined;
  text: string;
  calls: { id: string; name: string; arguments: string }[];
  stop: string | null | undefined;
  /** `prompt` includes `cached`. */
  usage: { prompt: number; cached: number; output: number };
}

export interface SdkClient {
  send(history: any[]): Promise<SdkReply>;
  /** The messages that answer tool calls. */
  results(ids: string[], content: string): any[];
}

export const SYSTEM = 'Be brief.';
const TOOL = { name: 'look', description: 'Looks' };
const SCHEMA = { type: 'object' as const };

export function sdkClient(simulator: Simulator, api: Api, stream: boolean): SdkClient {
  return { anthropic: messages, 'openai-chat': chat, 'openai-responses': responses }[api](simulator, stream);
}

function messages(simulator: Simulator, stream: boolean): SdkClient {
  const sdk = anthropicSdk(simulator).messages;
  return {
    async send(history) {
      const request = {
        model: 'm',
        max_tokens: 500,
        system: SYSTEM,
        tools: [{ ...TOOL, input_schema: SCHEMA }],
        cache_control: { type: 'ephemeral' as const },
        messages: history,
      };
      const { id, content, stop_reason, usage } = await (stream
        ? sdk.stream(request).finalMessage()
        : sdk.create(request));
      const cached = usage.cache_read_input_tokens!;
      return {
        id,
        messages: [{ role: 'assistant', content }],
        thinking: content.find((block) => block.type === 'thinking')?.thinking,
        text: content.find((block) => block.type === 'text')?.text ?? '',
        calls: content
          .filter((block) => block.type === 'tool_use')
          .map((block) => ({ id: block.id, name: block.name, arguments: JSON.stringify(block.input) })),
        stop: stop_reason,
        usage: {
          prompt: usage.input_tokens + usage.cache_creation_input_tokens! + cached,
          cached,
          output: usage.output_tokens,
        },
      };
    },
    results: (ids, content) => [
      { role: 'user', content: ids.map((id) => ({ type: 'tool_result', tool_use_id: id, content })) },
    ],
  };
}

function chat(simulator: Simulator, stream: boolean): SdkClient {
  const sdk = openaiSdk(simulator).chat.completions;
  async function streamed(request: any) {
    // The SDK keeps only the last piece of a field that it does not know.
    let reasoning = '';
    const completion = await sdk
      .stream({ ...request, stream_options: { include_usage: true } })
      .on('chunk', (chunk: any) => (reasoning += chunk.choices[0]?.delta.reasoning_content ?? ''))
      .finalChatCompletion();
    if (reasoning) Object.assign(completion.choices[0]!.message, { reasoning_content: reasoning });
    return completion;
  }
  return {
    async send(history) {
      const request = {
        model: 'm',
        max_completion_tokens: 500,
        tools: [{ type: 'function' as const, function: { ...TOOL, parameters: SCHEMA } }],
        messages: [{ role: 'system', content: SYSTEM }, ...history],
      };
      const { id, choices, usage } = await (stream ? streamed(request) : sdk.create(request));
      const message: any = choices[0]!.message;
      return {
        id,
        messages: [message],
        thinking: message.reasoning_content,
        text: message.content ?? '',
        calls: (message.tool_calls ?? []).map((call: any) => ({ id: call.id, ...call.function })),
        stop: choices[0]!.finish_reason,
        usage: {
          prompt: usage!.prompt_tokens,
          cached: usage!.prompt_tokens_details!.cached_tokens!,
          output: usage!.completion_tokens,
        },
      };
    },
    results: (ids, content) => ids.map((id) => ({ role: 'tool', tool_call_id: id, content })),
  };
}

function responses(simulator: Simulator, stream: boolean): SdkClient {
  const sdk = openaiSdk(simulator).responses;
  return {
    async send(history) {
      const request = {
        model: 'm',
        max_output_tokens: 500,
        instructions: SYSTEM,
        tools: [{ type: 'function' as const, ...TOOL, parameters: SCHEMA, strict: false }],
        input: history,
      };
      const response = await (stream ? sdk.stream(request).finalResponse() : sdk.create(request));
      const output: any[] = response.output;
      const usage = response.usage!;
      return {
        id: response.id,
        messages: output,
        thinking: output.find((item) => item.type === 'reasoning')?.summary[0]?.text,
        text: output.find((item) => item.type === 'message')?.content[0].text ?? '',
        calls: output
          .filter((item) => item.type === 'function_call')
          .map((item) => ({ id: item.call_id, name: item.name, arguments: item.arguments })),
        stop: response.incomplete_details?.reason ?? response.status,
        usage: {
          prompt: usage.input_tokens,
          cached: usage.input_tokens_details.cached_tokens,
          output: usage.output_tokens,
        },
      };
    },
    results: (ids, output) => ids.map((id) => ({ type: 'function_call_output', call_id: id, output })),
  };
}
