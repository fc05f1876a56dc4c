import { expect, test } from 'vitest';
import { UnavailableError } from '../../src/client/client.ts';
import { commandLine } from '../../src/client/format.ts';
import { fetchNextSteps } from '../../src/client/next-steps/fetch.ts';
import { nextSteps, nextStepsForJob } from '../../src/client/next-steps/next-steps.ts';
import { resultCountsOf } from '../../src/jobs/result-counts.ts';
import { wordsOf } from './support.ts';

const NO_JOBS = { queued: 0, running: 0, succeeded: 0, dead: 0, cancelled: 0, skipped: 0 };
const checkout = { git: ['git'], merged: [], unmerged: ['work', 'work-a', 'work-b'] };

function commandsFor({ counts = { succeeded: 2 }, tags = { clean: 2 }, ...fields }, circumstances = {}) {
  const batch = { id: 'B', state: 'succeeded', branch: 'work', repo: 'git@host:shop', waiting: {}, ...fields };
  const result_counts = resultCountsOf(counts.succeeded ?? 0, (tag) => tags[tag] ?? 0);
  const steps = nextSteps({ ...batch, counts: { ...NO_JOBS, ...counts }, result_counts }, circumstances);
  return steps.map(({ command }) => command.replace(/^sluice /, ''));
}

const published = (...parts) => ({ publication: { state: 'done', parts } });

test('a finished batch is reviewed, then published, then merged', () => {
  expect(commandsFor({ tags: { flagged: 2, tests_weakened: 2 }, base_status: { behind: 3 } }, { checkout })).toEqual([
    'dashboard B --review',
    'status B --flag any',
    'diff B',
    'sync B',
    'publish B --dry-run',
    'git merge work',
  ]);
  expect(commandsFor({}).at(-1)).toBe('git pull --no-rebase git@host:shop work');
  expect(commandsFor({}, { checkout: { ...checkout, merged: ['work'] } })).toEqual(['report B']);
  expect(commandsFor({ tags: { unchanged: 2 } })).not.toContain('publish B --dry-run');

  const [merged, open] = ['merged', 'open'].map((state) => ({ state, url: `https://forge/${state}` }));
  expect(commandsFor(published(merged, open), { published: { split_by: 'owner', draft: false } })).toEqual([
    'https://forge/open',
    'status B',
    'publish B --split-by owner',
  ]);
  expect(commandsFor({ publication: { state: 'failed' } }, { published: { forge: 'hub' } })).toEqual([
    'publish B --forge hub',
  ]);
  expect(commandsFor(published(merged))[0]).toBe('report B');
  const branches = published({ branch: 'work-a' }, { branch: 'work-b' });
  expect(commandsFor(branches, { checkout: { ...checkout, merged: ['work-a'] } })[0]).toBe('git merge work-b');
  expect(commandsFor({ ...branches, base_status: { behind: 1 } }, { checkout })).toContain('sync B');
});

test('a flagged job can be sent back with a message that names its flags', () => {
  const sendBackOf = (kinds, batch) =>
    nextStepsForJob(
      { id: 'J', state: 'succeeded', result: { commit: 'c', flags: kinds.map((kind) => ({ kind })) } },
      batch,
    ).find(({ call }) => call?.[0] === 'send_back')?.command;
  expect(sendBackOf(['tests_weakened', 'tests_weakened', 'not_examined'])).toBe(
    "sluice send-back J 'Do the task without what was flagged: tests_weakened.'",
  );
  expect(sendBackOf([])).toBeUndefined();
  expect(sendBackOf(['tests_weakened'], { id: 'B', state: 'cancelled' })).toBeUndefined();
});

test('a batch that cannot move names what holds it up first', () => {
  const running = { state: 'running', counts: { queued: 2 } };
  expect(commandsFor(running, { daemon: { isPaused: true, workers: 1 } })[0]).toBe('resume');
  expect(commandsFor(running, { daemon: { isPaused: false, workers: 0 } })[0]).toBe('worker');
  expect(commandsFor(running, { daemon: { isPaused: false, workers: 1 } })).toEqual(['status B --follow']);
  expect(commandsFor({ state: 'incomplete', sync: { state: 'failed' } })[0]).toBe('sync B');
  expect(commandsFor({ state: 'incomplete', base_status: { behind: 1 } }).slice(0, 2)).toEqual([
    'retry B --follow',
    'sync B',
  ]);
});

test('a retry carries the change that it needs', () => {
  const retryOf = (reason, summary, fields) =>
    commandsFor(
      { state: 'incomplete', counts: { dead: 2 }, ...fields },
      { failures: [{ cause: 'C', count: 2, reason, summary }] },
    )[1];
  const spent = (account) => `The ${account}'s budget is $5, with $4.9 spent, and the next call could take $0.35.`;

  expect(retryOf('context_overflow', '')).toBe('retry B --cause C --from files --follow');
  expect(retryOf('budget_exceeded', spent('job'))).toBe('retry B --cause C --set budget_usd=10.5 --follow');
  expect(retryOf('budget_exceeded', spent('batch'), { budget_usd: 5 })).toContain('--budget-usd 10.5');
  expect(retryOf('budget_exceeded', spent('batch'), { budget_usd: 50 })).toBe('retry B --cause C --follow');
});

test('a daemon that stops after a command has done its work does not fail the command', async () => {
  const stopped = () => Promise.reject(new UnavailableError('No daemon answers', false));
  const steps = await fetchNextSteps(stopped, { id: 'B', state: 'running', counts: NO_JOBS });
  expect(steps).toMatchObject([{ command: 'sluice status B' }]);
});

test('a shell reads a suggested command back as its arguments', () => {
  const prompt = `It's "$HOME" \`x\` *\n{{path}}`;
  const line = commandLine(['run', 'my file.yaml'], { prompt, maxTurns: 3, scope: ['a b', 'c'], canary: false });
  expect(wordsOf(line).join('|')).toBe(
    `run|my file.yaml|--prompt|${prompt}|--max-turns|3|--scope|a b|--scope|c|--no-canary`,
  );
});
