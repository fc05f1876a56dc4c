import type { StopReason } from '../../jobs/conversation/conversation.ts';
import type { Json } from '../json.ts';

/** Gateways pass one format's reasons on in another, so all three formats share this table. */
const EARLY_STOPS: [reason: RegExp, stop: StopReason | 'failed'][] = [
  [/^(length|max_(output_)?tokens|schema_enforcement_failed)$/i, 'truncated'],
  [/^(pause_turn|steered)$/i, 'paused'],
  [/^model_length$|context_(window|length)/i, 'context_full'],
  [/^(refusal|content_filter|sensitive|safety|recitation|blocklist|prohibited_content|spii|guardrail)/i, 'refused'],
  [/error|fail|abort|cancel|time_?out|overload|malformed|unexpected_tool_call|insufficient_system/i, 'failed'],
];

const meaningOf = (reason: string): StopReason | 'failed' =>
  EARLY_STOPS.find(([pattern]) => pattern.test(reason))?.[1] ?? 'complete';

/** An unknown reason ends a complete turn. */
export function stopOf(reason: string): StopReason {
  const meaning = meaningOf(reason);
  return meaning === 'failed' ? 'truncated' : meaning;
}

/** An error envelope, if the reason says that the server failed and not that the model stopped. */
export const errorOfStop = (reason: string): Json | undefined =>
  meaningOf(reason) === 'failed'
    ? { code: reason.toLowerCase(), message: `The reply ended with the reason "${reason}"` }
    : undefined;
