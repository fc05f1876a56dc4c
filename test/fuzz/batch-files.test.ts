import { stringify as toCsv } from 'csv-stringify/sync';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { readBatchFile } from '../../src/cli/batch-file/batch-file.ts';
import { parseCell } from '../../src/cli/batch-file/csv-cell.ts';
import { readNumber } from '../../src/cli/batch-file/numbers.ts';
import { textNode } from '../../src/cli/batch-file/source-node.ts';
import { SetupError } from '../../src/config/setup-error.ts';
import { batchInputSchema } from '../../src/jobs/submission.ts';
import { fuzz, mutated, textOf, unlessRejected } from './support.ts';

const MARKS = ['\n', '\n', ' ', '\t', ...'"\',;|:-#{}[]\\.'.split('')];
const WORDS = ['prompt', 'jobs', 'scope', 'env.', '__proto__', 'null', '1', '1e999', '```', 'sep=', '\uFEFF', '\u2028'];
const YAML = ['&a ', '*a', '<<: ', '? ', '- ', ': ', '---\n', '%YAML 1.1\n---\n', '|\n', '>', '!', '.inf'];
const TAGS = ['set', 'omap', 'pairs', 'binary', 'timestamp', 'merge', 'null', 'map'].map((tag) => `!!${tag} `);
const piece = textOf([...MARKS, ...WORDS, ...YAML, ...TAGS], 3);

const SAMPLES = {
  yaml: [
    'defaults: &a\n  max_turns: 5\n  env: {CI: 1}\njobs:\n  - <<: *a\n    prompt: |\n      One\n    scope: [a, b]\n  - Two\n',
    'jobs: !!seq [{prompt: One, metadata: {a: !!seq [b: 1], c: !!set {d}}}]',
    'for_each:\n  files: "*.js"\n  prompt: Fix {{path}} # now\nrun_at: 2027-01-01 03:00Z\n',
  ],
  json: ['{"jobs": [{"prompt": "One", "scope": {"write": ["a"]}, "budget_usd": 1.5, "metadata": {"a": [1]}}]} // end'],
  jsonl: ['{"key": "a", "prompt": "One"}\n{"prompt": "Two\\n", "depends_on": ["a"]}\n'],
  csv: ['Title\nkey,prompt,scope,env.CI,budget_usd\na,"One,\n""two""","[a, b]",1,$2.50\nb,Two,a;b,,"1,000"\n'],
  txt: ['One\n\n# Two\nThree, four\n'],
};

const WRITERS = {
  yaml: (jobs) => toYaml({ jobs }),
  json: (jobs) => JSON.stringify({ jobs }, null, 2),
  jsonl: (jobs) => jobs.map((job) => JSON.stringify(job)).join('\n'),
  csv: (jobs) => toCsv(jobs, { header: true }),
};

const read = (extension, content, options) => readBatchFile(`a.${extension}`, Buffer.from(content), options).batch;

describe.each(Object.keys(SAMPLES))('%s', (extension) => {
  const content = fc.oneof(
    { arbitrary: mutated(SAMPLES[extension], piece), weight: 6 },
    mutated(Object.values(SAMPLES).flat(), piece),
    fc.array(piece).map((pieces) => pieces.join('')),
    fc.uint8Array(),
  );

  fuzz('a damaged file gets a clear error, or is a batch that the API takes', [content], (damaged) => {
    const batch = unlessRejected(SetupError, () => read(extension, damaged));
    if (batch) expect(batchInputSchema.safeParse(JSON.parse(JSON.stringify(batch))).error).toBeUndefined();
  });
});

/** Line endings and byte-order marks are normalised on purpose, and a table's cells are trimmed. */
const prompt = textOf([...MARKS, ...WORDS, ...YAML], 8).map((text) => `(${text.replace(/[\r\0\uFEFF]/g, '')})`);
const jobs = fc.array(fc.record({ prompt, max_turns: fc.integer({ min: 1 }) }), { minLength: 1, maxLength: 3 });

for (const [extension, write] of Object.entries(WRITERS)) {
  fuzz(`jobs that a library wrote as ${extension} are read back`, [jobs, fc.boolean()], (written, inUtf16) => {
    const bytes = inUtf16 ? Buffer.from(`\uFEFF${write(written)}`, 'utf16le') : write(written);
    expect(read(extension, bytes).jobs).toEqual(written);
  });
}

fuzz('plain text is a prompt on each line', [fc.array(prompt, { minLength: 1 })], (texts) => {
  const prompts = texts.map((text) => text.replaceAll('\n', ' '));
  expect(read('txt', prompts.join('\r\n'), { format: 'text' }).jobs.map((job) => job.prompt)).toEqual(prompts);
});

// A regular expression with quadratic backtracking would make this test time out.
test('a long run of one character is read in one pass', () => {
  const run = (character) => character.repeat(400_000);
  expect(read('txt', `${run('\n')}One`).jobs).toEqual([{ prompt: 'One' }]);
  expect(() => read('json', `["${run('\\"')}`)).toThrow('no closing quote');
  expect(read('json', JSON.stringify([`a${run('\n'.repeat(9))}`])).jobs).toHaveLength(1);
  expect(() => read('json', run('/* '))).toThrow('never closed');
  expect(parseCell(textNode(1, `{${run(':')}`), {}).kind).toBe('scalar');
  expect(() => readNumber(textNode(1, `${run('1')}x`), 'max_turns', true)).toThrow('is not a number');
});
