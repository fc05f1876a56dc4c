import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { deadWith, latch, retry, runAll, simulateTasks } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { crash } from '../workers/support.ts';

/** An agent whose behaviour is the job's `STEPS` variable. */
const AGENT = `
import { appendFileSync as append, existsSync, readFileSync } from 'node:fs';
import { writeFileSync as write } from 'node:fs';
const { env } = process;
const prompt = readFileSync(0, 'utf8');
const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '');
const note = (step) => write(env.SLUICE_PROGRESS_FILE, JSON.stringify({ completed_steps: [step], next_action: 'more' }));
const hang = () => new Promise(() => setInterval(() => {}, 1000));
const post = (url, headers, content) => {
  const body = JSON.stringify({ model: env.SLUICE_MODEL, max_tokens: 100, messages: [{ role: 'user', content }] });
  return fetch(url, { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body }).then((it) => it.json());
};
const ask = (content = prompt) =>
  post(env.ANTHROPIC_BASE_URL + '/v1/messages', { 'x-api-key': env.ANTHROPIC_API_KEY, 'anthropic-version': '2023-06-01' }, content);
const askOpenAi = () => post(env.OPENAI_BASE_URL + '/chat/completions', { authorization: 'Bearer ' + env.OPENAI_API_KEY }, prompt);
await eval('(async () => {' + env.STEPS + '})()');
`;

async function start(scripts = {}, { config, ...options } = {}) {
  const script = join(tempDir(), 'agent.mjs');
  writeFileSync(script, AGENT);
  const simulator = await simulateTasks(scripts);
  const agents = {
    script: { runner: 'command', command: ['node', script] },
    absent: { runner: 'command', command: ['no-such-agent'] },
  };
  const chat = { api: 'openai-chat', base_url: simulator.url, api_key_env: 'TEST_KEY' };
  const sluice = await startInProcess(simulator, { config: { agents, providers: { chat }, ...config }, ...options });
  return { simulator, sluice };
}

const scripted = (steps, more = {}) => ({ agent: 'script', env: { STEPS: steps }, ...more });

test('a program gets the prompt and the gateway, and its output and files are the result', async () => {
  const { simulator, sluice } = await start({ a: [{ text: 'from Anthropic' }], b: [{ text: 'from OpenAI' }] });
  const repo = makeRepo();
  const jobs = await runAll(sluice, {
    a: scripted(
      `write('a.txt', prompt); note('a'); console.error('noise'); console.log((await ask()).content[0].text)`,
      {
        repo: repo.path,
      },
    ),
    b: scripted('console.log((await askOpenAi()).choices[0].message.content)', { provider: 'chat' }),
    env: scripted('console.log(JSON.stringify(env))'),
    loud: scripted(`console.log('start' + 'x'.repeat(5e6) + 'end')`),
    failing: scripted(`console.error('out of ideas'); process.exit(3)`, { max_attempts: 1 }),
    endless: scripted('for (;;) await ask()', { max_turns: 2 }),
    absent: { agent: 'absent', max_attempts: 1 },
  });

  expect(jobs.a).toMatchObject({ turns: 1, result: { text: 'from Anthropic', files: ['a.txt'] } });
  expect(jobs.a.progress).toEqual({ completed_steps: ['a'], next_action: 'more' });
  expect(jobs.a.usage.output_tokens).toBeGreaterThan(0);
  expect(repo.read(jobs.a.branch, 'a.txt')).toBe('TASK:a');
  expect(jobs.b.result.text).toBe('from OpenAI');
  expect(jobs.env.result.text).toContain('SLUICE_PROGRESS_FILE');
  expect(jobs.env.result.text).not.toMatch(new RegExp(`SLUICE_RESUMING|AUTH_TOKEN|TEST_KEY|${simulator.key}`));
  expect(jobs.loud.result.text.replaceAll(/x+/g, 'x')).toMatch(/^startx\n.*bytes cut.*\nxend$/);
  expect(jobs.failing).toMatchObject(deadWith('runner_failed'));
  expect(jobs.failing.last_error.message).toMatch(/status 3.*out of ideas/s);
  expect(jobs.endless).toMatchObject(deadWith('max_turns', { turns: 2 }));
  expect(jobs.absent.last_error).toMatchObject({
    reason: 'runner_failed',
    message: expect.stringMatching(/no-such-agent.*Install/),
  });
});

test('a rerun finds its files and its progress, and is told what went wrong', async () => {
  const { sluice } = await start();
  const repo = makeRepo();
  const jobs = await runAll(sluice, {
    failed: scripted(
      `append('log', 'run;');
      if (!env.SLUICE_RESUMING) { write(env.SLUICE_PROGRESS_FILE, '{"own": 1}'); process.exit(1); }
      console.log(env.SLUICE_RESUMING, read('log'), read(env.SLUICE_PROGRESS_FILE))`,
      { repo: repo.path },
    ),
    failsVerify: scripted(
      `append('log', 'x'); write('outside', '');
      if (read('log') === 'xx') process.exit(1);
      console.log(prompt)`,
      {
        repo: repo.path,
        scope: ['log'],
        verify: 'test ! -e outside && grep -q xxx log || { echo "too" short; false; }',
      },
    ),
    fresh: scripted(`console.error(env.SLUICE_RESUMING, existsSync('log')); write('log', ''); process.exit(1)`, {
      max_attempts: 1,
    }),
  });

  expect(jobs.failed).toMatchObject({ progress: null, result: { text: '1 run;run; {"own": 1}', files: ['log'] } });
  expect(jobs.failsVerify.result).toMatchObject({
    files: ['log'],
    text: expect.stringMatching(/too short.*undone: outside/s),
  });
  const retried = async (from) => {
    await retry(sluice, jobs.fresh, { from });
    return (await sluice.ended(jobs.fresh)).last_error.message;
  };
  expect(await retried('files')).toContain('1 true');
  expect(await retried('scratch')).toContain('undefined false');
});

test('a killed worker loses no files, whether or not the program calls a model, and no finished run', async () => {
  const held = latch();
  const shared = tempDir();
  const config = { sandbox: { cache_paths: [shared] } };
  const { simulator, sluice } = await start({ calls: held.holding({ text: 'late' }) }, { workers: 0, config });
  const first = await sluice.worker();
  const repo = makeRepo();
  const job = (task, then) =>
    sluice.job({
      prompt: `TASK:${task}`,
      repo: repo.path,
      scope: [task],
      ...scripted(
        `if (env.SLUICE_RESUMING) return console.log(read('${task}'), existsSync('outside'), prompt.includes('undone: outside'));
        write('${task}', 'kept'); write('outside', ''); note('wrote'); ${then}`,
      ),
    });
  const jobs = [await job('calls', 'await ask()'), await job('quiet', 'await hang()')];
  const verify = `if mkdir ${shared}/verifying; then sleep 300; fi`;
  const finished = await sluice.job({
    prompt: 'TASK:finished',
    verify,
    ...scripted(`await ask(); console.log('done')`),
  });
  await until('verify to start', () => existsSync(join(shared, 'verifying')));
  await simulator.waitForCall('calls', 0);
  await sluice.when(jobs[1], ({ progress }) => progress);
  await crash(sluice, first);
  await sluice.workerInProcess();

  for (const it of jobs) expect((await sluice.succeeded(it)).result.text).toBe('kept false true');
  expect((await sluice.succeeded(finished)).result.text).toBe('done');
  expect(simulator.callsOf('finished')).toHaveLength(1);
});

test('a file outside the scope stays while the program runs, and a shutdown requeues the job with its files', async () => {
  const { sluice } = await start({}, { workers: 0 });
  const first = await sluice.worker();
  const job = await sluice.job({
    prompt: 'TASK:a',
    repo: makeRepo().path,
    scope: ['log'],
    ...scripted(
      `if (env.SLUICE_RESUMING) return console.log(read('log'));
      write('outside', 'there'); await ask(); write('log', read('outside')); note('wrote');
      for (;;) await ask()`,
      { max_turns: 100_000 },
    ),
  });
  await sluice.when(job, ({ progress }) => progress);
  await first.stop();
  await sluice.workerInProcess();

  expect(await sluice.succeeded(job)).toMatchObject({ failed_attempts: 0, result: { text: 'there', files: ['log'] } });
});

test('a failed live checkpoint is logged once with its cause, and the job continues', async () => {
  const { sluice } = await start({}, { config: { max_snapshot_megabytes: 0.01 } });
  const { job } = await runAll(sluice, {
    job: scripted(`write('large.bin', crypto.getRandomValues(new Uint8Array(60_000)));
      await ask(); await ask(); write('large.bin', '')`),
  });

  expect(job).toMatchObject({ state: 'succeeded', failed_attempts: 0, turns: 2 });
  const warnings = () => sluice.server.stderr().match(/.*live checkpoint.*/g);
  await until('the warning', warnings, 10);
  expect(warnings().map((line) => JSON.parse(line))).toMatchObject([
    { level: 40, job_id: job.id, err: { message: expect.stringContaining('large.bin') } },
  ]);
});

test('without a network, a job for an external program is refused', async () => {
  const { sluice } = await start({}, { workers: 0, config: { sandbox: { network: false } } });
  for (const agent of ['script', 'claude-code']) {
    const { status, body } = await sluice.request('POST', '/v1/jobs', { prompt: 'Go', agent });
    expect([status, body.errors[0].detail]).toEqual([400, expect.stringContaining('sandbox.network = false')]);
  }
});
