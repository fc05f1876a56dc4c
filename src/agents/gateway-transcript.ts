import type { Redact } from '../config/secrets.ts';
import type { CompletionResult } from '../gate/caller.ts';
import type { GatewayCall } from '../gate/gateway/session.ts';
import type { Message } from '../jobs/conversation/conversation.ts';
import type { Entry } from '../jobs/conversation/transcript.ts';
import { textOf } from '../providers/dialects/content.ts';
import { asObject, asObjects, asString } from '../providers/json.ts';

const isFromModel = ({ role, type }: Message): boolean =>
  role === 'assistant' || /^reasoning$|_call$/.test(asString(type));

/**
 * Converts an external program's model calls into transcript entries. They are for display: nothing resumes from them.
 */
export class GatewayTranscript {
  readonly #redact: Redact;
  #isEmpty: boolean;
  #lastInput = '';

  constructor(isEmpty: boolean, redact: Redact) {
    this.#isEmpty = isEmpty;
    this.#redact = redact;
  }

  /**
   * Returns the new input of a request. A request repeats the whole conversation, so that is the part after the last
   * reply.
   */
  before({ request, subagent }: GatewayCall): Entry[] {
    const { api, body, messages: all } = request;
    const input = this.#redact(JSON.stringify(all.slice(all.findLastIndex(isFromModel) + 1)));
    if (input === this.#lastInput) return [];
    this.#lastInput = input;
    const messages = JSON.parse(input) as Message[];
    if (!this.#isEmpty) return [{ type: 'input', messages, subagent }];

    this.#isEmpty = false;
    const names = asObjects(body.tools).map((tool) => asString(tool.name ?? asObject(tool.function).name ?? tool.type));
    const tools = names.map((name) => ({ name, description: '', parameters: {} }));
    return [{ type: 'start', api, system: this.#redact(textOf(body.system ?? body.instructions)), tools, messages }];
  }

  after({ subagent }: GatewayCall, { reply, route, tokens }: Extract<CompletionResult, { kind: 'reply' }>): Entry {
    return { type: 'reply', ...reply, ...route, usage: tokens, subagent };
  }
}
