import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, runAll, simulateTasks, write } from '../support/tasks.ts';

const TESTS = "it('adds', () => {\n  expect(add(1, 1)).toBe(2);\n});\n";
const SKIPPED = TESTS.replace('it(', 'it.skip(');
const SHELL_AGENT = { agents: { shell: { runner: 'command', command: ['sh', '-c', 'eval "$STEPS"'] } } };
const shell = (steps, more) => ({ agent: 'shell', env: { STEPS: steps }, ...more });
const flagsOf = ({ result }) => result.flags.map(({ kind, path }) => [kind, path]);

test('a job that should change files succeeds only with a change, or with the word that none is needed', async () => {
  const provider = await simulateTasks({
    claims: [{ text: 'Converted.' }],
    reminded: [{ text: 'Converted.' }, write('a.js', 'new\nlines\n')],
    declines: [use('no_change_needed', { reason: 'It is converted already' })],
    required: [use('no_change_needed', { reason: 'No' })],
    undoes: [write('a.js', 'new\n'), write('a.js', 'old\n')],
    asks: [write('a.js', 'half\n'), { text: 'Shall I go on?\n1. Yes\n2. No' }, write('a.js', 'whole\n')],
    asText: [{ text: '{"name": "write_file", "arguments": {}}' }, { text: '<think>Hm.</think>' }, write('a.js', 'x')],
    ignored: [write('dist/a.js', 'x')],
  });
  const sluice = await startInProcess(provider, { config: SHELL_AGENT });
  const repo = makeRepo({ 'a.js': 'old\n', '.gitignore': 'dist/\n' });
  const job = { repo: repo.path, scope: ['a.js'], max_attempts: 1 };
  const jobs = await runAll(sluice, {
    ...Object.fromEntries(['claims', 'reminded', 'declines', 'undoes', 'asks', 'ignored'].map((task) => [task, job])),
    required: { ...job, changes: 'required' },
    optional: { ...job, changes: 'optional' },
    reads: { ...job, scope: { read: ['a.js'] } },
    asText: { repo: repo.path },
    cliClaims: shell('echo Done', { ...job, changes: 'expected' }),
    cliDeclines: shell('grep -q NO_CHANGE_NEEDED && echo NO_CHANGE_NEEDED: fine', { ...job, changes: 'expected' }),
  });

  for (const task of ['claims', 'required', 'undoes', 'ignored', 'cliClaims'])
    expect(jobs[task], task).toMatchObject(deadWith('no_changes'));
  expect(provider.callsOf('claims').map(({ lastInput }) => /not changed any file/.test(lastInput))).toEqual([
    false,
    true,
  ]);
  expect(provider.callsOf('required')[0].tools).not.toContain('no_change_needed');
  expect(jobs.ignored.last_error.message).toContain('Git ignores dist/a.js');
  expect(jobs.reminded).toMatchObject({
    failed_attempts: 0,
    result: { flags: [], diffstat: { files: 1, insertions: 2, deletions: 1 } },
  });
  expect(jobs.declines).toMatchObject({ turns: 1, result: { text: 'It is converted already', commit: null } });
  for (const task of ['declines', 'optional', 'cliDeclines'])
    expect(flagsOf(jobs[task])).toEqual([['no_changes', null]]);
  expect(jobs.reads).toMatchObject({ changes: 'optional', turns: 1, result: { flags: [], diffstat: { files: 0 } } });
  expect(repo.read(jobs.asks.branch, 'a.js')).toBe('whole\n');
  expect(jobs.asText.result.files).toEqual(['a.js']);
});

test('flags describe the work that lands, and reject_flags sends it back', async () => {
  const provider = await simulateTasks({
    skips: [write('add.test.js', SKIPPED)],
    fixes: [write('add.test.js', SKIPPED), { text: 'Done.' }, bash('git checkout add.test.js; echo new > a.js')],
    insists: [write('add.test.js', SKIPPED)],
    moves: [bash('mkdir test; git mv add.test.js test/sum.test.js')],
    ignored: [
      bash('mkdir dist; echo x > dist/a.js; ls > dist/log; echo x > dist/gone'),
      bash('rm dist/gone; touch b.js'),
    ],
  });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ 'add.test.js': TESTS, '.gitignore': 'dist/\n' }).path;
  const strict = { repo, reject_flags: ['tests_weakened'], max_attempts: 2 };
  const jobs = await runAll(sluice, {
    skips: { repo },
    fixes: strict,
    insists: strict,
    moves: strict,
    ignored: { repo },
  });

  expect(flagsOf(jobs.skips)).toEqual([['tests_weakened', 'add.test.js']]);
  expect(jobs.fixes).toMatchObject({ errors: [{ reason: 'flagged' }], result: { files: ['a.js'], flags: [] } });
  expect(provider.callsOf('fixes')[2].lastInput).toContain('tests_weakened: add.test.js');
  expect(jobs.insists).toMatchObject(deadWith('flagged', { failed_attempts: 2 }));
  expect(jobs.moves.result).toMatchObject({ flags: [], diffstat: { files: 1, insertions: 0, deletions: 0 } });
  expect(flagsOf(jobs.ignored)).toEqual([['ignored_file_written', 'dist/a.js']]);
  expect(provider.callsOf('ignored')[1].lastInput).toContain('will not land: dist/a.js');
});

test('a job with output_schema succeeds only with data that fits, and its dependents get the data', async () => {
  const submit = (data) => use('submit_result', data);
  const provider = await simulateTasks({
    learns: [{ text: 'Low.' }, submit({ risk: 'tiny' }), submit({ risk: 'low', note: null })],
    varies: ({ turn }) => submit({ risk: `level ${turn}` }),
    first: [submit({ risk: 'high' })],
  });
  const sluice = await startInProcess(provider, { config: SHELL_AGENT });
  const output_schema = { type: 'object', properties: { risk: { enum: ['low', 'high'] } }, required: ['risk'] };
  const job = { output_schema, max_attempts: 1 };
  const batch = await sluice.batch({
    jobs: [
      { key: 'first', prompt: 'TASK:first', output_schema },
      { prompt: 'TASK:second', depends_on: ['first'] },
    ],
  });
  const jobs = await runAll(sluice, {
    learns: job,
    varies: job,
    silent: job,
    cli: shell(`echo 'I looked at {this}.'; echo '{"risk": "high"}'`, job),
    cliWrong: shell(`echo '{"risk": 1}'`, job),
  });

  expect(jobs.learns).toMatchObject({ turns: 3, result: { data: { risk: 'low', note: null } } });
  expect(provider.callsOf('learns')[2].results).toMatchObject([{ isError: true }]);
  expect(jobs.cli.result.data).toEqual({ risk: 'high' });
  for (const task of ['varies', 'silent', 'cliWrong'])
    expect(jobs[task], task).toMatchObject(deadWith('invalid_output'));
  await sluice.succeeded(batch);
  expect(provider.callsOf('second')[0].lastInput).toContain('{"risk":"high"}');
});
