// Writes made-up Claude Code transcripts.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempDir } from '../support/temp.ts';

export const NOON = new Date(2026, 5, 1, 12).getTime();
export const MODEL = 'claude-sonnet-4-5';

let nextId = 0;

export const user = (content, more) => ({ type: 'user', message: { role: 'user', content }, ...more });
export const result = () => user([{ type: 'tool_result', tool_use_id: 't', content: 'text' }]);
export const text = (words) => ({ type: 'text', text: words });
export const tool = (name, input = {}) => ({ type: 'tool_use', id: `toolu_${nextId++}`, name, input });

/** A call of 90 tokens in and 10 out. It has a line for each block, and only the last has the final usage. */
export function reply(
  blocks,
  { id = `msg_${nextId++}`, requestId = `req_${id}`, usage, model = MODEL, isFinal = true } = {},
) {
  const stop = blocks.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
  return [{ type: 'thinking', thinking: '…' }, ...blocks].map((block, index) => {
    const isLast = isFinal && index === blocks.length;
    const counts = { input_tokens: 90, output_tokens: isLast ? 10 : 1, ...usage };
    return {
      type: 'assistant',
      requestId,
      message: { id, model, content: [block], stop_reason: isLast ? stop : null, usage: counts },
    };
  });
}

export const step = (path = '/shop/a.ts') => [...reply([tool('Read', { file_path: path })]), result()];
export const answer = (words = 'Done.') => reply([text(words)]);
export const apiError = (words, more) => ({
  type: 'assistant',
  isApiErrorMessage: true,
  message: { model: '<synthetic>', content: [text(words)], usage: { input_tokens: 0, output_tokens: 0 } },
  ...more,
});
export const usageLimit = () => apiError("You've hit your weekly limit · resets Monday", { error: 'rate_limit' });

/** Lines a second apart, from `start` seconds after noon. A number among them is a pause, and a string is written as it is. */
export function transcript(start, ...lines) {
  let second = start;
  const json = (line) =>
    JSON.stringify({ timestamp: new Date(NOON + 1000 * second++).toISOString(), cwd: '/shop', ...line });
  return lines
    .flat()
    .flatMap((line) =>
      typeof line === 'number' ? ((second += line), []) : `${typeof line === 'string' ? line : json(line)}\n`,
    )
    .join('');
}

/** A configuration folder. A name without a dot is that of a subagent of the session "one". */
export function configFolder(files) {
  const folder = tempDir();
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, 'projects', name.includes('.') ? name : `-shop/one/subagents/agent-${name}.jsonl`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  return folder;
}
