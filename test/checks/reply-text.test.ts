import { expect, test } from 'vitest';
import { endsWithQuestion, isOnlyThinking, isToolCallAsText } from '../../src/agents/builtin/reply-text.ts';
import { writtenPathsIn } from '../../src/agents/ignored-writes.ts';
import { splitPatch } from '../../src/agents/reviewer/prompt.ts';
import { dataOf } from '../../src/agents/text-answer.ts';

const TOOLS = ['write_file', 'bash'];
const CALL = '{"name": "write_file", "arguments": {"path": "a"}}';

test.each([
  [`<tool_call>${CALL}</tool_call>`, true],
  [`I will write it. <tool_call>${CALL}</tool_call>`, true],
  [`<think>Plan.</think>\nNow the file.\n<tool_call>\n${CALL}\n</tool_call>`, true],
  [`\`\`\`json\n${JSON.stringify(JSON.parse(CALL), null, 2)}\n\`\`\``, true],
  [`[TOOL_CALLS] [${CALL}]`, true],
  ['{"type": "function", "function": {"name": "bash", "arguments": "{}"}}', true],
  ['<function=bash>\n<parameter=command>ls</parameter>\n</function>', true],
  ['<function_calls>\n<invoke name="bash"></invoke>\n</function_calls>', true],
  ['<|python_tag|>{"name": "bash", "parameters": {}}', true],
  ['write_file(path="a", content="b")', true],
  ['<bash>ls</bash>', true],
  ['{"name": "left-pad", "version": "1.0.0"}', false],
  ['I fixed the parser of `<tool_call>` blocks (see parse.ts)', false],
  [`The log had this line:\n${CALL}\nIt is harmless.`, false],
  ['I ran bash(1) and it passed (twice)', false],
])('%j is a tool call written as text: %s', (text, expected) => {
  expect(isToolCallAsText(text, TOOLS)).toBe(expected);
});

test.each([
  ['<think>Hm.</think>\n', true],
  ['Hm.</think>', true],
  ['<thinking>Cut off', true],
  ['<think>Hm.</think>Done.', false],
  ['I removed the <think> tags.', false],
])('%j is only thinking: %s', (text, expected) => {
  expect(isOnlyThinking(text)).toBe(expected);
});

test.each([
  ['I did a.js. **Shall I do b.js?**', true],
  ['Which one?\n\n- Jest\n- Vitest', true],
  ['要继续吗？', true],
  ['Why did it fail? The import was wrong.', false],
  ['Done:\n- a.js\n- b.js', false],
])('%j ends with a question: %s', (text, expected) => {
  expect(endsWithQuestion(text)).toBe(expected);
});

test.each([
  ['{"a": 1}', { a: 1 }],
  ['See {this}.\n```json\n{\n  "a": {"b": 1}\n}\n```', { a: { b: 1 } }],
  ['The result: {"a": 1}', { a: 1 }],
  ['[1]', undefined],
])('the data in %j is %j', (text, expected) => {
  expect(dataOf({ text })).toEqual(expected);
});

test.each([
  ['mkdir -p d && echo "a > b" >> "d/x"', ['d/x']],
  ["cat > d/x <<'EOF'\ntext\nEOF", ['d/x']],
  ["cat <<'EOF' > d/x\ntext\nEOF", ['d/x']],
  ['sed -i s/a/b/ d/x; cp a d/y', ['d/x', 'd/y']],
  ['npm test > test.log; cat test.log', []],
])('the command %j writes %j', (command, expected) => {
  expect(writtenPathsIn([{ input: { command } }])).toEqual(expected);
});

test('a patch is split between files where it can be, and no character is lost', () => {
  const file = (name, lines) => `diff --git ${name}\n${'+line\n'.repeat(lines)}`;
  const patch = `${file('a', 10)}${file('b', 30)}+${'x'.repeat(250)}\n`;
  const parts = splitPatch(patch, 100);
  expect(parts.join('')).toBe(patch);
  expect(parts[0]).toBe(file('a', 10));
  expect(Math.max(...parts.map(({ length }) => length))).toBe(100);
});
