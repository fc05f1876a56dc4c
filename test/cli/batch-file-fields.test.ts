import { stringify as toCsv } from 'csv-stringify/sync';
import { expect, test } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { readBatchFile } from '../../src/cli/batch-file/batch-file.ts';

const read = (name, content) => readBatchFile(name, Buffer.from(content)).batch;

const SCHEMA = {
  type: 'object',
  properties: {
    'Max Turns': { type: ['integer', 'null'], maximum: 1e20, default: null },
    maxTurns: { enum: ['007', 7, 'yes', true, null] },
    jobs: { const: { jobs: 'two' } },
    output_schema: { type: 'string', pattern: '^{{path}}$' },
  },
  required: ['Max Turns'],
  additionalProperties: false,
};
const JOB = {
  prompt: 'Go',
  instructions: 'Follow the guide, please',
  attach: ['app/[id].tsx', 'a, b.md'],
  transform: 'sed -i "s/a/b/" x',
  changes: 'required',
  reject_flags: ['tests_weakened', 'no_changes'],
  verify_in: 'clean',
  review: { prompt: '007', model: '4.10' },
  escalate: [{ model: '5' }, { effort: 'none' }],
  output_schema: SCHEMA,
};

test.each([
  ['a.yaml', toYaml({ jobs: [JOB] })],
  ['a.json', JSON.stringify({ jobs: [JOB] }, null, 2)],
  ['a.jsonl', JSON.stringify(JOB)],
  ['a.csv', toCsv([JOB], { header: true })],
])('%s keeps the fields for prompts and checks', (name, content) => {
  expect(read(name, content).jobs).toEqual([JOB]);
});

test('defaults and templates take the same fields', () => {
  const batch = { defaults: JOB, for_each: [{ files: '*', ...JOB }] };
  expect(read('a.yaml', toYaml(batch))).toEqual(batch);
});

test.each([
  ['review', 'TRUE', { review: true }],
  ['review', 'yes', { review: true }],
  ['review', 'FALSE', { review: false }],
  ['review', '0', { review: false }],
  ['Review Prompt', 'Look, twice', { review: { prompt: 'Look, twice' } }],
  ['attach', 'a.md; {{path}}', { attach: ['a.md', '{{path}}'] }],
  ['Reject Flags', 'tests_weakened, no_changes', { reject_flags: ['tests_weakened', 'no_changes'] }],
  ['escalate', '{model: large}', { escalate: [{ model: 'large' }] }],
  ['escalate.model', 'large', { escalate: [{ model: 'large' }] }],
])('the CSV column %s reads %s', (column, cell, fields) => {
  expect(read('a.csv', `prompt,${column}\nGo,"${cell}"`).jobs).toEqual([{ prompt: 'Go', ...fields }]);
});

test('text under the name "jobs" in metadata is not a job', () => {
  expect(read('a.yaml', '- {prompt: Go, metadata: {jobs: two}}').jobs[0].metadata).toEqual({ jobs: 'two' });
});
