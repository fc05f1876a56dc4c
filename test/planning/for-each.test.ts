import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writableIn } from '../../src/jobs/scope/scope.ts';
import { pathValuesOf } from '../../src/planning/for-each/placeholders.ts';
import { instantiate } from '../../src/planning/for-each/template.ts';
import { startApi } from '../api/support.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';

const SPECIAL = [
  'plain.txt',
  'two  words.txt',
  "it's.txt",
  'say "hi".txt',
  '$(touch ran).txt',
  '`touch ran`.txt',
  'a;touch ran;.txt',
  'line\nbreak.txt',
  'back\\slash.txt',
  '[id].txt',
  '*.txt',
  '{a,b}.txt',
  '{{stem}}.txt',
  '$&.txt',
  '!.txt',
  '~/home.txt',
  '数据/表.txt',
];

const jobFor = (verify, path) => instantiate({ verify }, [pathValuesOf(path, 'file')], new Set());
const output = ({ verify, env }, cwd) =>
  execFileSync('sh', ['-c', verify], { cwd, env: { PATH: process.env.PATH, ...env }, encoding: 'utf8' });

async function open(files) {
  const [api, repo] = [await startApi(), makeRepo(files)];
  const bodyOf = (for_each) => ({ repo: repo.path, for_each });
  return {
    jobs: async (for_each) => (await api.post('/v1/batches?dry_run=true', bodyOf(for_each))).jobs,
    issues: (for_each) => api.issues('/v1/batches', bodyOf(for_each)),
  };
}
const empty = (paths) => Object.fromEntries(paths.map((path) => [path, '']));
const keysOf = (jobs) => jobs.map(({ key }) => key);

test.each([
  'printf "<%s>" {{path}}',
  'printf "<%s>" "{{path}}"',
  "printf '<%s>' '{{ path }}'",
  'printf %s "$(printf "<%s>" {{path}})"',
  'printf %s "`printf \'<%s>\' {{path}}`"',
  "# it's a comment\nprintf '<%s>' {{path}}",
  ": 'a\\'; printf '<%s>' {{path}}",
  'sh -c \'printf "<%s>" "$1"\' _ "{{path}}"',
  'sh -c true && printf "<%s>" "{{path}}"',
])('any file name is one word and never code in: %s', (command) => {
  const cwd = tempDir();
  expect(SPECIAL.map((path) => output(jobFor(command, path), cwd))).toEqual(SPECIAL.map((path) => `<${path}>`));
  expect(readdirSync(cwd)).toEqual([]);
});

test.each([
  'eval cat {{path}}',
  'true && eval "cat {{path}}"',
  "bash -o pipefail -c 'cat {{path}}'",
  'sh -c cat\\ {{path}}',
  'node --no-warnings -e "require(\'./{{path}}\')"',
])('a name that an inner program would run is refused in: %s', (command) => {
  expect(() => jobFor(command, '$(touch ran).txt')).toThrow('would be run as code');
  expect(jobFor(command, 'plain.txt').verify).toBe(command.replace('{{path}}', 'plain.txt'));
});

test('a file name is not mistaken for an option', () => {
  const printed = ['-rf', '-r f'].map((path) => output(jobFor('printf %s {{path}}', path), tempDir()));
  expect(printed).toEqual(['./-rf', './-r f']);
});

test('each file gets its own key, prompt and scope, whatever it is called', async () => {
  const { jobs } = await open(empty(SPECIAL));

  const made = await jobs({ files: '**/*.txt', prompt: 'Do {{path}}', scope: ['{{dir}}/{{stem}}.txt'] });

  expect(keysOf(made).toSorted()).toEqual(SPECIAL.toSorted());
  for (const { key, prompt, scope } of made)
    expect([prompt, SPECIAL.filter(writableIn(scope))]).toEqual([`Do ${key}`, [key]]);
});

test('globs choose files and folders, and one that matches nothing is an error', async () => {
  const { jobs, issues } = await open(empty(['a.ts', 'src/b.ts', 'src/gen/c.ts', 'src/web/deep/d.ts']));
  const prompt = 'Work';

  expect(keysOf(await jobs({ prompt, files: ['src/**/*.ts', '!src/gen'] }))).toEqual(['src/b.ts', 'src/web/deep/d.ts']);
  expect(keysOf(await jobs({ prompt, directories: './src/*/' }))).toEqual(['src/gen', 'src/web']);
  expect(
    await issues([
      { prompt, files: '*.ts' },
      { prompt, files: '*.java' },
    ]),
  ).toEqual({
    '/for_each/1/files': expect.stringContaining('"*.java" matches no file'),
  });
});

test('packages follow their imports, a cycle is one job, and a later template can depend on it', async () => {
  const manifest = (name, ...uses) =>
    JSON.stringify({ name, dependencies: Object.fromEntries(uses.map((used) => [used, '*'])) });
  const { jobs } = await open({
    'package.json': JSON.stringify({ workspaces: ['p/*'] }),
    'p/app/package.json': manifest('app', 'x', 'left-pad'),
    'p/core/package.json': manifest('core'),
    'p/x/package.json': manifest('x', 'y'),
    'p/y/package.json': manifest('y', 'x', 'core'),
  });

  const made = await jobs([
    { packages: true, prompt: 'Do {{path}}', scope: ['{{path}}'] },
    { packages: true, prompt: 'Review', key: 'review {{stem}}', depends_on: ['{{path}}'] },
  ]);

  expect(made.slice(0, 3)).toMatchObject([
    { key: 'p/app', depends_on: ['p/x+p/y'] },
    { key: 'p/core', depends_on: [] },
    { key: 'p/x+p/y', depends_on: ['p/core'], prompt: 'Do p/x, p/y', scope: ['p/x', 'p/y'] },
  ]);
  expect(made.at(-1)).toMatchObject({ key: 'review x+y', depends_on: ['p/x+p/y', 'review core'] });
});
