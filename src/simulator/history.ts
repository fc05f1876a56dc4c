import { ProblemError } from './problem.ts';
import { type Block, ofKind, type Turn } from './prompt.ts';

/** Rejects a history in which tool calls and results do not pair up, or in which it is not the model's turn. */
export function checkHistory(turns: Turn[]): void {
  let open: (Block & { kind: 'call' })[] = [];
  for (const { fromAssistant, blocks } of turns) {
    if (fromAssistant) {
      open = ofKind(blocks, 'call');
      continue;
    }
    for (const block of blocks) {
      if (block.kind !== 'result') {
        requireAnswered(open);
        continue;
      }
      const index = open.findIndex(({ id }) => id === block.id);
      if (index < 0) throw new ProblemError({ kind: 'unmatched_result', at: block.at, id: block.id });
      open.splice(index, 1);
    }
    requireAnswered(open);
  }
  requireAnswered(open);

  const last = turns.at(-1);
  if (!last) throw new ProblemError({ kind: 'malformed', at: 'body', detail: 'At least one user message is required' });
  if (last.fromAssistant) throw new ProblemError({ kind: 'trailing_assistant' });
}

function requireAnswered([call]: (Block & { kind: 'call' })[]): void {
  if (call) throw new ProblemError({ kind: 'unanswered_call', at: call.at, id: call.id });
}
