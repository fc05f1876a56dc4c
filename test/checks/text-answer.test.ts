import { expect, test } from 'vitest';
import { answerFromText, dataOf } from '../../src/agents/text-answer.ts';

const DATA = { risk: 'a "}" and a \\', more: { list: [{}, '{'] } };

test.each([
  JSON.stringify(DATA),
  `I read f() { return "x }. Result: ${JSON.stringify(DATA)}`,
  `{"step": 1}\n${JSON.stringify(DATA)}\n`,
  `See {a}:\n\`\`\`json\n  ${JSON.stringify(DATA, null, 2)}\n\`\`\`\n`,
])('the data is the object that ends %j', (text) => expect(dataOf({ text })).toEqual(DATA));

test.each(['', 'Done.', '[{"risk": "low"}]', '{"risk": "low"} is wrong', 'f() { x }'])('%j has no data', (text) =>
  expect(dataOf({ text })).toBeUndefined(),
);

test.each([
  ['I looked.\n**NO_CHANGE_NEEDED**: it is converted', true],
  ['`NO_CHANGE_NEEDED`', true],
  ['I cannot say NO_CHANGE_NEEDED', undefined],
])('%j declines to change a file: %s', (text, declines) =>
  expect(answerFromText(text).no_change_needed).toBe(declines),
);
