import type { Api, Message } from '../../jobs/conversation/conversation.ts';
import type { History } from '../types.ts';
import { anthropic } from './anthropic.ts';
import type { Dialect } from './dialect.ts';
import { openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';

const DIALECTS: Readonly<Record<Api, Dialect>> = {
  anthropic,
  'openai-chat': openaiChat,
  'openai-responses': openaiResponses,
};

export const dialectOf = (api: Api): Dialect => DIALECTS[api];

export const historyOf = (api: Api): History => DIALECTS[api].history;

/** Replaces a reply with nothing to send back, because many chat templates require the roles to alternate. */
export const PLACEHOLDER_REPLY: Message = { role: 'assistant', content: '(no usable reply)' };
