import { describe, expect, test } from 'vitest';
import { PathChecker } from '../../src/planning/warnings/paths.ts';
import { placeholderWarnings } from '../../src/planning/warnings/placeholders.ts';
import { steps } from '../../src/simulator/script.ts';
import { terminal } from '../cli/support.ts';
import { simulate, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';

describe('placeholders', () => {
  const warningsFor = (fields, batch) =>
    placeholderWarnings({ for_each: { files: '*', scope: ['{{path}}'], ...fields }, ...batch });

  test.each([
    '{{Path}}',
    '{{file}}',
    '{path}',
    '{{ FILE_NAME }}',
    '{{.Path}}',
    '{{path | upper}}',
    '{{path}',
    '{path}}',
    '{{pth}}',
    '{{item.name}}',
    '<file>',
    '$FILE',
    '%path%',
    '｛｛path｝｝',
    '$' + '{path}',
  ])('%s in a prompt is named', (text) => {
    expect(warningsFor({ prompt: `Convert ${text} now` })).toEqual([
      expect.stringContaining(`for_each: ${JSON.stringify(text)} in \`prompt\` is not a placeholder`),
    ]);
  });

  test.each([
    [{ prompt: 'Convert {{path}} to {dir}/{stem}.ts' }, {}, '"{dir}", "{stem}" in `prompt`'],
    [{ prompt: '{{path}}', scope: { read: ['{{source}}'] } }, {}, '"{{source}}" in `scope`'],
    [{ prompt: '{{path}}' }, { defaults: { verify: 'tsc {{file}}' } }, '"{{file}}" in `verify`'],
    [{ prompt: '{{path}}' }, { final_verify: 'tsc {{path}}' }, '"{{path}}" is not filled in `final_verify`'],
    [{ prompt: '{{path}}', branch: 'fix/{{stem}}' }, {}, '"{{stem}}" is not filled in `branch`'],
    [{ prompt: '{{path}}' }, { defaults: { verify: 'tsc {{path}}' }, jobs: [{ prompt: 'Go' }] }, 'a job in `jobs`'],
    [{ prompt: 'Convert this file', scope: undefined }, {}, 'The template has no placeholder'],
  ])('%j with %j', (fields, batch, expected) => {
    expect(warningsFor(fields, batch)).toEqual([expect.stringContaining(expected)]);
  });

  test.each([
    { prompt: 'In {{ path }}, replace {{ user.name }}, {{item.id}}, <file> and `$' + '{path}` with {a: 1}' },
    { prompt: "Use import {path} from 'x' and const {file} = y" },
    { prompt: 'Fix {{item.code}}', command: 'lint' },
    { prompt: 'Go', verify: `for file in *; do go list -f '{{.Name}}' "$file" $\{dir}; done` },
    { prompt: '{{path}}', instructions: 'Templates look like {{title}}' },
  ])('%j gets no warning', (fields) => expect(warningsFor(fields)).toEqual([]));
});

describe('paths', () => {
  const FILES = ['README.md', 'My Notes/a b.md', 'src/api/user-list.ts', 'src/b.ts', 'src/index.ts', 'web/index.ts'];
  const readingOf = (entry) => new PathChecker(FILES).betterReadingOf(entry);

  test.each([
    ['“src/b.ts”', ['src/b.ts']],
    ['`src/*.ts`', ['src/*.ts']],
    ["'src/new.ts'", ['src/new.ts']],
    ['- src/b.ts:12.', ['src/b.ts']],
    ['src/b.ts\u200b ', ['src/b.ts']],
    ['src/b.ts src/api', ['src/b.ts', 'src/api']],
    ['src/*.{ts,js}, web and README.md', ['src/*.{ts,js}', 'web', 'README.md']],
    ['new/a.ts new/b.ts', ['new/a.ts', 'new/b.ts']],
    ['Src/API/user–list.ts', ['src/api/user-list.ts']],
    ['api/user-list.ts', ['src/api/user-list.ts']],
    ['app/src/b.ts', ['src/b.ts']],
    ['*.ts', ['**/*.ts']],
  ])('%j is read as %j', (entry, expected) => expect(readingOf(entry)).toEqual(expected));

  test.each(['.', './src/', 'src/**', 'My Notes/a b.md', 'My Notes/new page.md', 'src/c.ts', 'index.ts', '*.kt'])(
    '%j exists or is new',
    (entry) => expect(readingOf(entry)).toBeUndefined(),
  );
});

test('a submission is accepted with its warnings, by every route and by the CLI', async () => {
  const repo = makeRepo({ 'src/a.ts': '', 'src/b.ts': '' });
  const sluice = await startInProcess(await simulate({ script: steps() }), { workers: 0 });
  const job = { key: 'two', prompt: 'Go', scope: ['src/a.ts src/b.ts'], verify: 'eslint —fix' };
  const for_each = { files: 'src/*', prompt: 'Fix {{file}}' };
  const warnings = [
    expect.stringContaining('"{{file}}" in `prompt`'),
    expect.stringContaining('a shell takes as text: "—fix"'),
    '"src/a.ts src/b.ts" in the `scope` of the job "two" matches no committed file. Did you mean ["src/a.ts","src/b.ts"]?',
  ];
  const body = { repo: repo.path, jobs: [job], for_each };

  expect(await sluice.ok('POST', '/v1/batches?dry_run=true', body)).toMatchObject({ warnings });
  expect(await sluice.batch(body)).toMatchObject({ state: 'running', warnings });
  expect(await sluice.job({ ...job, repo: repo.path })).toMatchObject({ warnings: warnings.slice(1) });

  const clean = await sluice.batch({ repo: repo.path, jobs: [{ prompt: 'Go', scope: ['src/new.ts'] }] });
  expect(clean).not.toHaveProperty('warnings');
  expect(await sluice.ok('POST', `/v1/batches/${clean.id}/jobs`, { jobs: [job], for_each })).toMatchObject({
    warnings,
  });

  const { stderr } = await terminal(sluice, repo.path).run('run', '--detach', '--each', 'src/*', '--prompt', '{path}');
  expect(stderr).toContain('Warning: for_each: "{path}" in `prompt` is not a placeholder');
});
