import { type EventStream, namedEvent } from '../dialect.ts';
import { deltas, halves, type Reply, type ResponseMeta } from '../reply.ts';
import type { Tokens } from '../types.ts';

const INCOMPLETE_REASONS: Partial<Record<Reply['stop'], string>> = {
  truncated: 'max_output_tokens',
  refused: 'content_filter',
};

export function responseBody(meta: ResponseMeta, reply: Reply): { status: string } & Record<string, unknown> {
  const reason = INCOMPLETE_REASONS[reply.stop];
  return {
    ...emptyResponse(meta),
    status: reason ? 'incomplete' : 'completed',
    incomplete_details: reason ? { reason } : null,
    output: itemsOf(meta, reply).map(({ done }) => done),
    usage: usage(meta.tokens),
  };
}

export function streamResponse(meta: ResponseMeta): EventStream {
  let sequence = 0;
  const event = (type: string, fields: object) =>
    namedEvent(`response.${type}`, { sequence_number: sequence++, ...fields });

  return {
    opening: () => event('created', { response: emptyResponse(meta) }),
    content: (reply) => [
      event('in_progress', { response: emptyResponse(meta) }),
      ...itemsOf(meta, reply).flatMap(({ added, steps, done }, output_index) => [
        event('output_item.added', { output_index, item: added }),
        ...steps.map(([type, fields]) => event(type, { item_id: done.id, output_index, ...fields })),
        event('output_item.done', { output_index, item: done }),
      ]),
    ],
    closing(reply) {
      const response = responseBody(meta, reply);
      return event(response.status, { response });
    },
    // Real servers send this error flat or nested, so it is sent in both forms.
    failure: ({ body: { error } }) =>
      namedEvent('error', { ...error, type: 'error', sequence_number: sequence++, error }),
  };
}

const emptyResponse = ({ id, created, model }: ResponseMeta) => ({
  id: `resp_${id}`,
  object: 'response',
  created_at: created,
  model,
  status: 'in_progress',
  error: null,
  incomplete_details: null,
  output: [],
  usage: null,
});

function usage({ input_tokens, cache_read_tokens, cache_write_tokens, output_tokens }: Tokens): object {
  const input = input_tokens + cache_read_tokens + cache_write_tokens;
  return {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cache_read_tokens, cache_write_tokens },
    output_tokens,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: input + output_tokens,
  };
}

type Step = [type: string, fields: object];

/** An output item as it is announced, the events that build it up, and the item as it ends. */
interface Item {
  added: object;
  steps: Step[];
  done: { id: string };
}

function itemsOf({ id }: ResponseMeta, { thinking, text, calls, stop }: Reply): Item[] {
  const statusOf = (isLast: boolean) => (isLast && stop === 'truncated' ? 'incomplete' : 'completed');
  return [
    ...(thinking ? [reasoningItem(`rs_${id}`, thinking.text, thinking.signature)] : []),
    ...(text ? [messageItem(`msg_${id}`, text, statusOf(calls.length === 0), calls.length > 0)] : []),
    ...calls.map((call, index) => callItem(`fc_${id}_${index}`, call, statusOf(index === calls.length - 1))),
  ];
}

function reasoningItem(id: string, text: string, signature: string): Item {
  const part = { type: 'summary_text', text };
  const done = { id, type: 'reasoning', summary: text ? [part] : [], encrypted_content: signature };
  const steps: Step[] = [
    ['reasoning_summary_part.added', { summary_index: 0, part: { ...part, text: '' } }],
    ...deltas(text).map((delta): Step => ['reasoning_summary_text.delta', { summary_index: 0, delta }]),
    ['reasoning_summary_text.done', { summary_index: 0, text }],
    ['reasoning_summary_part.done', { summary_index: 0, part }],
  ];
  // The real `added` event may hold only part of the encrypted content. Here it always does.
  return { added: { ...done, summary: [], encrypted_content: halves(signature)[0] }, steps: text ? steps : [], done };
}

function messageItem(id: string, text: string, status: string, callsFollow: boolean): Item {
  const part = { type: 'output_text', text, annotations: [] };
  const phase = callsFollow ? 'commentary' : 'final_answer';
  const done = { id, type: 'message', role: 'assistant', status, phase, content: [part] };
  const steps: Step[] = [
    ['content_part.added', { content_index: 0, part: { ...part, text: '' } }],
    ...deltas(text).map((delta): Step => ['output_text.delta', { content_index: 0, delta, logprobs: [] }]),
    ['output_text.done', { content_index: 0, text, logprobs: [] }],
    ['content_part.done', { content_index: 0, part }],
  ];
  return { added: { ...done, status: 'in_progress', content: [] }, steps, done };
}

function callItem(id: string, { id: callId, name, arguments: json }: Reply['calls'][number], status: string): Item {
  const done = { id, type: 'function_call', status, call_id: callId, name, arguments: json };
  const steps: Step[] = [
    ...deltas(json).map((delta): Step => ['function_call_arguments.delta', { delta }]),
    ['function_call_arguments.done', { name, arguments: json }],
  ];
  return { added: { ...done, status: 'in_progress', arguments: '' }, steps, done };
}
