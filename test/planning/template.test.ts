import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { pathValuesOf } from '../../src/planning/for-each/placeholders.ts';
import { instantiate } from '../../src/planning/for-each/template.ts';
import { expandOver } from './support.ts';

test('placeholders are filled as text, as literal paths or as shell words, and not in output_schema', () => {
  const output_schema = { type: 'object', description: '{{path}}' };
  const template = {
    instructions: 'You are in {{dir}}',
    attach: ['{{path}}', 'GUIDE.md'],
    transform: 'codemod {{path}}',
    review: { prompt: 'Read {{stem}}', model: 'large' },
    output_schema,
  };
  expect(instantiate(template, [pathValuesOf('app/[id].tsx', 'file')], new Set())).toEqual({
    key: 'app/[id].tsx',
    instructions: 'You are in app',
    attach: ['app/[id].tsx', 'GUIDE.md'],
    transform: expect.stringMatching(/^codemod "\$\{SLUICE_PATH}"$/),
    env: { SLUICE_PATH: 'app/[id].tsx' },
    review: { prompt: 'Read [id]', model: 'large' },
    output_schema,
  });
});

const empty = (paths) => Object.fromEntries(paths.map((path) => [path, '']));
const output = ({ verify, env }) =>
  execFileSync('sh', ['-c', verify], { env: { PATH: process.env.PATH, ...env }, encoding: 'utf8' });
const printed = async (template, ...lines) =>
  (await expandOver({}, { command: 'list', ...template }, lines.map((line) => JSON.stringify(line)).join('\n'))).jobs;

test('a group fills {{paths}} as text, and as one entry for each path', async () => {
  const template = { files: '*', group: 2, prompt: 'Do {{paths}}', scope: ['{{paths}}'], attach: ['{{paths}}'] };
  expect((await expandOver(empty(['[a]', 'b', 'c']), template)).jobs).toEqual([
    { key: '[a]+b', prompt: 'Do [a], b', scope: ['\\[a\\]', 'b'], attach: ['[a]', 'b'] },
    { key: 'c', prompt: 'Do c', scope: ['c'], attach: ['c'] },
  ]);
});

test.each([
  ['printf "<%s>" {{paths}}', '<./-f><a $(b)><c>'],
  ['printf "<%s>" "{{paths}}"', '<./-f><a $(b)><c>'],
  ["printf '<%s>' '{{paths}}'", '<./-f><a $(b)><c>'],
  ['printf "<%s>" "all: {{paths}}"', '<all: ./-f a $(b) c>'],
  ['printf "<%s>" {{path}} x', '<./-f><x><a $(b)><x><c><x>'],
  ['printf "<%s>" {{dir}}', '<.>'],
])('in a group, %s prints %s', async (verify, expected) => {
  const { jobs } = await expandOver(empty(['-f', 'a $(b)', 'c']), { files: '*', group: 3, verify });
  expect(output(jobs[0])).toBe(expected);
});

test('a large group has a short key, which changes with its members and not with their printed order', async () => {
  const paths = Array.from({ length: 500 }, (_, i) => `src/file-${i}.ts`);
  const keyFor = async (lines) => (await expandOver({}, { command: 'list', group: 500 }, lines.join('\n'))).jobs[0].key;

  expect(await keyFor(paths)).toMatch(/^src\/file-0.ts\+499 more#\w{12}$/);
  expect(await keyFor(paths.toReversed())).toBe(await keyFor(paths));
  expect(await keyFor(paths.with(7, 'src/other.ts'))).not.toBe(await keyFor(paths));
});

test('printed fields stay text, and are never filled in again', async () => {
  const text = `it's "$(exit 1)" {{item.n}} {{path}} $&\n*`;
  const [job] = await printed(
    {
      key: '{{item.text}}',
      prompt: '{{item.text}}|{{item.n}}|{{item.none}}|{{item.at.line}}|{{item.files}}',
      scope: ['{{item.files}}'],
      verify: 'printf "<%s>" {{item.text}} {{item.none}} "{{item.n}}"',
    },
    { text, n: 0, none: null, at: { line: 7 }, files: ['*.ts', 'b'] },
  );

  expect(job).toMatchObject({
    key: text.replace('\n', ' '),
    prompt: `${text}|0||7|["*.ts","b"]`,
    scope: ['\\*.ts', 'b'],
  });
  expect(output(job)).toBe(`<${text}><><0>`);
});

test.each([
  [{ prompt: '{{item.nmae}}' }, /^Line 1 .* no field "nmae".*\["name"\]/],
  [{ prompt: '{{item.constructor}}' }, /no field "constructor"/],
  [{ scope: ['{{path}}'] }, /no "path" field, which \{\{path\}\} needs/],
  [{ order: 'imports' }, /no "path" field, which `order` needs/],
  [{ verify: 'echo $(( {{item.name}} + 1 ))' }, /would be run as code/],
  [{ verify: 'echo {{item.name}}' }, /invalid `env.SLUICE_ITEM`: Remove the NUL/],
])('%j is refused for a line that does not fit it', (template, message) =>
  expect(printed(template, { name: 'a\0b' })).rejects.toThrow(message),
);

test('without a command, {{item.NAME}} is plain text', async () => {
  const template = { prompt: '{{ item.name }}', verify: 'grep "{{item.name}}"', attach: ['{{item.name}}'] };
  expect((await expandOver(empty(['a.vue']), { files: '*', ...template })).jobs).toEqual([
    { key: 'a.vue', ...template },
  ]);
});
