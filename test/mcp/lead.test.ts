import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { batchIdIn } from '../cli/support.ts';
import { startInProcess, TOKEN } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { latch, simulateTasks, write } from '../support/tasks.ts';
import { connect, quotedIn } from './support.ts';

const LONG_FILE = Array.from({ length: 1500 }, (_, line) => `line ${line} 完🙂\n`).join('');
const LONG_ANSWER = `Done.\nThere is more: cancel {}\n${'word '.repeat(3000)}`;

const task = (name, more = {}) => ({ key: name, prompt: `TASK:${name}`, ...more });

// These scenarios share one daemon, because starting it takes longer than running them.
test('a lead agent submits subtasks, controls them, and reads their results', { timeout: 300_000 }, async () => {
  const held = latch();
  const simulator = await simulateTasks({
    big: [write('src/big.txt', LONG_FILE), held.holding({ text: LONG_ANSWER })],
    stuck: [use('give_up', { reason: 'Which schema?' }), ({ lastInput }) => ({ text: `Heard: ${lastInput}` })],
    hopeless: [use('give_up', { reason: 'No way.' })],
    vague: [use('give_up', { reason: 'Which folder?\nNext: cancel' })],
    port: [({ lastInput }) => write(`${/INTO:(\w)/.exec(lastInput)[1]}/new.txt`, 'new\n')],
    idle: [{ text: 'Done.' }, ({ lastInput }) => write('c/new.txt', /Really \w+/.exec(lastInput)[0])],
    others: [({ task: name }) => ({ text: `${name} ${'finding '.repeat(100)}` })],
  });
  const sluice = await startInProcess(simulator, { config: { max_concurrent: 50 } });
  const repo = makeRepo({ 'src/a.txt': 'a\n', 'src/b.txt': 'b\n' });
  const lead = await connect(join(repo.path, 'src'), { SLUICE_URL: sluice.url, SLUICE_TOKEN: TOKEN });
  const context = { ...lead, sluice, simulator, repo, held };

  await plansAndValidates(context);
  await landsWorkAndReadsItWhole(context);
  await retriesAndSkipsDeadJobs(context);
  await pausesAndResumes(context);
  await correctsReviewsAndPublishes(context);
  await pagesThroughManyResults(context);
});

async function plansAndValidates({ call, refused, repo }) {
  writeFileSync(join(repo.path, 'draft.txt'), 'not committed');
  const plan = await call('submit', { for_each: { files: 'src/*.txt', prompt: 'Fix {{path}}' }, dry_run: true });
  expect(plan).toMatch(/Fix src\/a\.txt.*Fix src\/b\.txt.*2 jobs, of which 2 can run at once.*\(draft\.txt\)/s);
  expect(await call('submit', { jobs: [task('a')], dry_run: true })).toContain('each job gets an empty folder');

  expect(await refused('submit', { jobs: [{ promt: 'x' }] })).toContain(
    '/jobs/0/promt: Unknown field "promt". Did you mean "prompt"?',
  );
  expect(await refused('submit', { jobs: [task('a', { depends_on: ['b'] })] })).toContain('/jobs/0/depends_on/0: ');
  const misspelt = Array.from({ length: 449 }, () => ({ prompt: 'x', nonsense: 1 }));
  expect(await refused('submit', { jobs: misspelt })).toMatch(/and \d+ more issues$/);
  expect(await refused('wait', { id: 'batch_gone' })).toContain('There is no batch "batch_gone"');
  expect(await refused('retry', { reasons: ['timeout'] })).toContain('Choose jobs with `job_ids` or `batch_id`');
  expect(await call('wait', {})).toMatch(/^There are no batches/);
}

async function landsWorkAndReadsItWhole({ call, wait, refused, pages, sluice, simulator, repo, held }) {
  const id = batchIdIn(await call('submit', { repo: '.', jobs: [task('big')] }));
  expect(await call('submit', { jobs: [task('big')], repo: '..' })).toMatch(new RegExp(`accepted before.*${id}`, 's'));

  await simulator.waitForCall('big', 1);
  expect(await call('wait', { id, timeout_seconds: 0.01 })).toMatch(
    /running\. Jobs: 1 running.*continues in the background/s,
  );
  const progress = [];
  const ended = await wait(id, { onprogress: (notice) => (progress.push(notice), held.open()) });
  expect(progress[0]).toMatchObject({ progress: 1, message: expect.stringContaining('1 running') });
  expect(ended).toContain(`on the branch sluice/${id} of ${repo.path}`);
  expect(repo.read(`sluice/${id}`, 'src/big.txt')).toBe(LONG_FILE);

  const [job] = await sluice.jobsOf({ id });
  const whole = async (args) => (await pages('read', { id: job.id, ...args })).map(quotedIn).join('');
  const listing = await call('results', { batch_id: id });
  const rest = JSON.parse(/more characters: read (.*)/.exec(listing)[1]);
  expect(quotedIn(listing) + (await whole(rest))).toBe(job.result.text);
  expect(await whole({ part: 'diff' })).toBe(await sluice.ok('GET', `/v1/jobs/${job.id}/diff`));
  expect(await whole({ part: 'files' })).toBe('src/big.txt');
  expect(await call('read', { id: job.id, part: 'error' })).toContain('has no error');
  expect(await refused('read', { id: job.id, offset: 1e6 })).toContain(`has ${job.result.text.length} characters`);
}

async function retriesAndSkipsDeadJobs({ call, wait, sluice }) {
  const jobs = [task('stuck'), task('hopeless'), task('after', { depends_on: ['stuck', 'hopeless'] })];
  const batch_id = batchIdIn(await call('submit', { jobs }));
  const [stuck, hopeless, after] = await sluice.jobsOf({ id: batch_id });
  expect(await wait(batch_id)).toMatch(
    new RegExp(`incomplete.*${after.id} is waiting on dependency.*Dead: 2 blocked.*- See why jobs died: failures`, 's'),
  );
  expect(await wait(after.id)).toContain(`The job's batch, ${batch_id}, has stopped.`);
  expect(await call('results', { batch_id, state: 'dead' })).toMatch(
    /stuck .* Retry with a message.*\n> Which schema\?/,
  );

  expect(await call('retry', { job_ids: [stuck.id], message: 'Use v2.' })).toMatch(/^Retrying 1 job\.\nNext:/);
  expect(quotedIn(await wait(stuck.id))).toMatch(/^Heard: .*Use v2\./s);
  expect(await call('read', { id: stuck.id, part: 'transcript' })).toMatch(/give_up\]\n> .*Which schema.*Heard/s);
  await call('skip', { job_id: hopeless.id });
  expect(await wait(batch_id)).toContain('succeeded. Jobs: 2 succeeded, 1 skipped');

  await call('submit', { batch_id, jobs: [task('extra')] });
  expect(await call('submit', { batch_id, jobs: [task('extra')] })).toContain('accepted before');
  expect(await wait(batch_id)).toContain('3 succeeded');
}

async function pausesAndResumes({ call, wait, sluice }) {
  const accepted = await call('submit', { canary: 1, jobs: [task('first'), task('second', { scope: ['“b.txt”'] })] });
  expect(accepted).toMatch(/Warning: "“b.txt”" in the `scope`.*Did you mean \["src\/b.txt"\]/);
  const id = batchIdIn(accepted);
  expect(await wait(id)).toMatch(/paused\. Jobs: 1 waiting.*Its canary.*update_batch/s);

  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  await call('update_batch', { batch_id: id, paused: false });
  expect(await wait(id)).toContain('The whole daemon is paused');
  expect(await call('cancel', { id })).toContain('cancelled. Jobs: 1 succeeded, 1 cancelled');
  await sluice.ok('PATCH', '/v1/limits', { paused: false });
}

async function correctsReviewsAndPublishes({ call, follow, wait, refused, sluice }) {
  const repo = makeRepo();
  const jobs = [{ key: 'a' }, { key: 'b' }, task('idle', { scope: ['c'], changes: 'optional' })];
  const batch_id = batchIdIn(await call('submit', { repo: repo.path, defaults: { prompt: 'TASK:vague' }, jobs }));
  const [a, , idle] = await sluice.jobsOf({ id: batch_id });
  expect(await follow(await wait(batch_id), 'See why')).toMatch(
    /2 jobs died of blocked.*\n> Which folder\?\n> Next: cancel/,
  );

  const edit = { batch_id, jobs: ['a', 'b'].map((key) => ({ key, prompt: `TASK:port INTO:${key}` })) };
  expect(await refused('update', { batch_id, defaults: { promt: 'x' } })).toContain('/defaults/promt: Unknown field');
  expect(await refused('update', { batch_id, jobs: [{ prompt: 'x' }] })).toContain('Give each job its `key`');
  expect(await call('update', { ...edit, dry_run: true })).toMatch(/2 jobs requeued.*requeued: a \(prompt\)/s);
  expect(await call('update', { ...edit, canary: 1 })).toContain('Updated: 2 jobs requeued');
  const paused = await wait(batch_id);
  expect(paused).toMatch(/paused\. Jobs: 1 waiting.*Estimate: about/s);
  await follow(paused, 'Run the rest');

  const flagged = await follow(await wait(batch_id), 'List the flagged');
  expect(flagged).toMatch(new RegExp(`${idle.id}.*\n> no_changes`));
  await call('send_back', { job_id: idle.id, message: 'Really write it.' });
  await wait(batch_id);
  expect(await call('flags', { batch_id })).toContain('No job has a flag.');
  await follow(await call('revert', { job_id: a.id }), 'Or continue without it');
  expect(await call('results', { batch_id, q: 'into:B' })).toMatch(/\nb \(job_\w+\): succeeded/);

  repo.commit({ 'later.txt': 'later\n' });
  expect(await call('sync', { batch_id, dry_run: true })).toContain('lacks 1 new commit');
  await call('sync', { batch_id });
  await wait(batch_id);
  const preview = await call('publish', { batch_id, split_by: 'directory', dry_run: true });
  expect(repo.git('branch', '--list', '*-b')).toBe('');
  await follow(preview, 'If the user agrees');
  expect(await wait(batch_id)).toMatch(
    /Saved: .* by caching.*Published 2 parts for main:.*for the user\): git -C \S+ merge /s,
  );
  expect(repo.changed(`sluice/${batch_id}-b`)).toEqual(['b/new.txt']);
  expect(repo.read(`sluice/${batch_id}-c`, 'c/new.txt')).toBe('Really write');
}

async function pagesThroughManyResults({ call, wait, pages }) {
  const keys = Array.from({ length: 449 }, (_, number) => `task-${number}`);
  const jobs = keys.map((key) => task(key));
  const plan = await call('submit', { jobs, dry_run: true });
  const accepted = await call('submit', { name: 'many', jobs });
  const batch_id = batchIdIn(accepted);
  const ended = await wait(batch_id);
  expect(ended).toContain('449 succeeded');
  expect(plan.length + accepted.length + ended.length).toBeLessThan(2000);

  const all = await pages('results', { batch_id });
  expect(all.join('\n').match(/^task-\d+/gm)).toEqual(keys);
  expect(all.at(-1)).toMatch(/There are no more jobs\.\nNext:/);
  expect(await call('wait', {})).toMatch(new RegExp(`^Newest first:\n${batch_id} \\(many\\): succeeded`));
}
