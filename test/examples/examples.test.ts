import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { terminal } from '../cli/support.ts';
import { simulate, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';

const write = (path, content = 'new\n') => use('write_file', { path, content });

/** Runs an example, unchanged, from the repository's checkout. `answersFor` is given each job's first message. */
async function runExample(name, repo, answersFor, config) {
  const script = (call) => steps(...answersFor(JSON.stringify(call.body.messages[0])))(call);
  const simulator = await simulate({ script });
  const sluice = await startInProcess(simulator, { config });
  const file = fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
  const batch = await terminal(sluice, repo.path).json('run', file);
  expect(batch).toMatchObject({ state: 'succeeded', dead_jobs: [] });
  return batch;
}

/** A project that npm can install without a network. */
const project = (manifest, packages = {}) => ({
  '.gitignore': 'node_modules\n',
  '.npmrc': 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n',
  'package.json': JSON.stringify(manifest),
  'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages: { '': manifest, ...packages } }),
});

test('the migration renames each file, and calls the model only for one that then fails the type check', async () => {
  const scripts = { typecheck: '! grep -r --include=*.ts untyped src', test: 'test -f src/a.ts -a -f src/lib/b.ts' };
  const sources = { 'src/a.js': "import './lib/b.js';\n", 'src/lib/b.js': 'untyped\n' };
  const repo = makeRepo({ ...project({ scripts }), ...sources });
  const prompts = new Set();

  const batch = await runExample('migration.yaml', repo, (prompt) => {
    prompts.add(/We are converting.*The ending of (\S+).*Attached files.*untyped/.exec(prompt)?.[1]);
    return [write('src/lib/b.ts', 'typed\n')];
  });

  expect([...prompts]).toEqual(['src/lib/b.js']);
  expect(repo.changed(batch.branch)).toEqual(['src/a.js', 'src/a.ts', 'src/lib/b.js', 'src/lib/b.ts']);
  expect(repo.commitsOn(batch.branch)).toBe(2);
});

test('the review reads, then fixes its findings, then summarizes the merged tree', async () => {
  const manifests = { 'packages/app': { name: 'app', dependencies: { core: '*' } }, 'packages/core': { name: 'core' } };
  const links = Object.entries(manifests).map(([resolved, { name }]) => [
    `node_modules/${name}`,
    { resolved, link: true },
  ]);
  const repo = makeRepo({
    ...project({ workspaces: ['packages/*'] }, { ...manifests, ...Object.fromEntries(links) }),
    ...Object.fromEntries(Object.entries(manifests).map(([path, it]) => [`${path}/package.json`, JSON.stringify(it)])),
  });

  const batch = await runExample('monorepo-review.yaml', repo, (prompt) => {
    const reviewed = /Review the package in (\S+)/.exec(prompt)?.[1];
    const fixed = /the review found in (\S+),/.exec(prompt)?.[1];
    if (reviewed) return [{ text: `Bug in ${reviewed}` }];
    if (fixed) return [write(`${fixed}/fix.txt`, `${prompt.includes(`Bug in ${fixed}`)}\n`)];
    return [use('bash', { command: 'grep true packages/*/fix.txt > REVIEW.md' })];
  });

  expect(batch.counts.succeeded).toBe(5);
  expect(repo.read(batch.branch, 'REVIEW.md')).toBe('packages/app/fix.txt:true\npackages/core/fix.txt:true\n');
});

test('the lead agent splits its work, which lands as one commit', async () => {
  const repo = makeRepo();
  const task = (page) => ['task', { prompt: `Fill ${page} in`, scope: [page] }];

  const batch = await runExample(
    'lead-agent.yaml',
    repo,
    (prompt) => {
      const page = /Fill (\S+) in/.exec(prompt)?.[1];
      return page ? [write(page)] : [{ tools: [task('docs/api.md'), task('docs/store.md')] }, write('docs/index.md')];
    },
    { max_spawn_depth: 1 },
  );

  expect(repo.changed(batch.branch)).toEqual(['docs/api.md', 'docs/index.md', 'docs/store.md']);
  expect(repo.commitsOn(batch.branch)).toBe(1);
});
