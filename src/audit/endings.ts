// Tells from a transcript's lines how its agent ended. The format is no public contract, so every field is optional.
import { ruleFor } from '../providers/errors/classify.ts';
import { asCount, asObject, asObjects, asString, type Json } from '../providers/json.ts';
import type { FailureClass } from '../providers/types.ts';

/** Why a subagent stopped before it finished. `unfinished` means that its transcript just stops, as after a crash. */
export const CAUSES = [
  'usage_limit',
  'rate_limit',
  'context_overflow',
  'api_error',
  'interrupted',
  'unfinished',
] as const;
export type Cause = (typeof CAUSES)[number];
export type Ending = 'completed' | Cause;

const USAGE_LIMIT = /^(You['’]ve (hit|reached) your|You['’]re out of|Claude AI usage limit reached)/;
const INTERRUPTED = '[Request interrupted by user';
/** A subagent ends by calling one of these tools, with no message after it. */
const FINAL_TOOLS = ['SubagentHandback', 'StructuredOutput'];

export function textOf({ content }: Json): string {
  return typeof content === 'string'
    ? content
    : asObjects(content)
        .map(({ text }) => asString(text))
        .join('\n');
}

/** Claude Code writes such a line itself, and no call stands behind it. */
export const isSynthetic = (line: Json): boolean =>
  line.isApiErrorMessage === true || asObject(line.message).model === '<synthetic>';

const CAUSE_OF_CLASS: Partial<Record<FailureClass, Cause>> = {
  quota: 'usage_limit',
  rate: 'rate_limit',
  ramp: 'rate_limit',
  context: 'context_overflow',
};

/** A plain 429 has the same `error` as a usage limit, so only the wording or the quota's status tells them apart. */
function causeOf(line: Json, message: string): Cause {
  if (asObject(line.quotaLimits).status === 'rejected' || USAGE_LIMIT.test(message)) return 'usage_limit';
  // Any other line quotes the provider, whose errors Sluice already knows how to read.
  const isThrottled = line.error === 'rate_limit' || message.startsWith('API Error: 429');
  const status = asCount(line.apiErrorStatus) ?? (isThrottled ? 429 : 400);
  const codes = [line.apiErrorCode, line.apiErrorType, line.error].map(asString);
  return (
    CAUSE_OF_CLASS[ruleFor({ status, headers: {}, envelope: { message, codes, headers: {} } }).class] ?? 'api_error'
  );
}

/** Follows one transcript. Only the state at its end counts, so an agent that was resumed after an error is no loss. */
export class EndingTracker {
  ending: Ending = 'unfinished';
  /** The last reply that called a tool. Each of a reply's blocks is a line of its own. */
  #callingReply: unknown = Symbol();

  read(line: Json): void {
    const message = asObject(line.message);
    if (line.type === 'user') this.#readInput(line, message);
    else if (line.isApiErrorMessage === true) this.ending = causeOf(line, textOf(message).trim());
    else if (!isSynthetic(line)) this.#readReply(message);
  }

  #readReply(message: Json): void {
    const tool = asObjects(message.content).find(({ type }) => type === 'tool_use');
    if (tool) {
      this.#callingReply = message.id ?? Symbol();
      this.ending = FINAL_TOOLS.includes(asString(tool.name)) ? 'completed' : 'unfinished';
    } else if (message.id !== this.#callingReply) {
      const goesOn = message.stop_reason === 'tool_use' || message.stop_reason === 'max_tokens';
      const hasAnswer = message.stop_reason === 'end_turn' || textOf(message).trim() !== '';
      this.ending = hasAnswer && !goesOn ? 'completed' : 'unfinished';
    }
  }

  #readInput(line: Json, message: Json): void {
    const text = textOf(message).trim();
    if (text.startsWith(INTERRUPTED)) this.ending = 'interrupted';
    // A new message reopens a finished agent. One that was cut off keeps its cause until the model replies.
    else if (text !== '' && line.isMeta !== true && this.ending === 'completed') this.ending = 'unfinished';
  }
}
