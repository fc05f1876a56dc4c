import { expect } from 'vitest';
import { stringify } from 'yaml';
import { parseAgentFile } from '../../src/config/agent-files/profile.ts';
import { fileSchema } from '../../src/config/schema.ts';
import { fuzz, mutated, textOf, unlessRejected } from './support.ts';

const YAML = ['---', '\n---\n', ': ', '- ', '? ', '&a ', '*a', '!!set '];
const MARKS = [...YAML, ...'\n \t\u2028"\',#{}[]()|*'.split('')];
const WORDS = ['\nname: ', '\ntools:', '\nmodel:', '\nmaxTurns: ', 'Bash', '0', '__proto__', 'user: '];
const SAMPLES = [
  '---\nname: a\ndescription: Finds bugs\ntools: Read, Bash(git add:*)\nmodel: sonnet\nmaxTurns: 5\n---\nReview.\n',
  '---\ndescription: Use it. Example: x\nuser: "hi"\ndisallowedTools:\n  - Write\npermissionMode: plan\n---\n',
];

const parse = (text) => parseAgentFile(text, 'stem', new Set());

fuzz(
  'a damaged file gets a clear error, or is a valid profile',
  [mutated(SAMPLES, textOf([...MARKS, ...WORDS], 3))],
  (text) => {
    const agent = unlessRejected(Error, () => parse(text));
    if (agent) expect(fileSchema.safeParse({ agents: { [agent.name]: agent.profile } }).error).toBeUndefined();
  },
  200,
);

const words = textOf([...MARKS, ...WORDS], 8).map((text) => `(${text.replaceAll('\r', '')})`);

fuzz('no description or prompt changes what an agent may do', [words, words], (description, system_prompt) => {
  const head = stringify({ description, tools: 'Read, Grep', disallowedTools: ['Bash'] });
  expect(parse(`---\n${head}---\n${system_prompt}`).profile).toEqual({
    description,
    system_prompt,
    tools: ['read_file', 'grep'],
    disallowed_tools: ['bash'],
  });
});
