import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { startSluice } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { until } from '../support/until.ts';
import { CONTEXT_TOKENS, MODEL, startGateway, startModelServer } from './servers.ts';

/** This only ends a run that hangs. On a busy machine, one turn can take minutes. */
const STEP_SECONDS = 1800;
const MAX_CONCURRENT = 2;

/** What a weak model can cause. A job that dies for any other reason shows a fault in Sluice. */
const CHECK_FAILURES = ['no_changes', 'flagged', 'verify_failed', 'review_rejected'];
const MODEL_FAILURES = [...CHECK_FAILURES, 'max_turns', 'loop_detected', 'blocked'];

const EDITS = [
  { path: 'README.md', text: '# Shop\n\nYou recieve an email for each order.\n', from: 'recieve', to: 'receive' },
  { path: 'server.js', text: 'export const port = 3000;\n', from: '3000', to: '8080' },
  { path: 'app.ini', text: '\ufeff[log]\r\nlevel = debug\r\n', from: 'debug', to: 'info' },
  { path: 'cart.py', text: 'def total(prices):\n    return max(prices)\n', from: 'max', to: 'sum', review: true },
];

const jobFor = ({ path, from, to, review }) => ({
  key: path,
  prompt: `In the file ${path}, replace "${from}" with "${to}".`,
  scope: [path],
  changes: 'required',
  reject_flags: ['tests_weakened', 'suppressions_added', 'ignored_file_written'],
  verify: `grep -q ${to} ${path}`,
  verify_in: 'clean',
  review,
});

test('a real model lands verified edits through a rate limit, a killed worker and a killed model server', async () => {
  const modelServer = await startModelServer();
  const gateway = await startGateway(modelServer, { requestsPerMinute: 4 });
  const sluice = await startSluice(gateway, {
    workers: 0,
    provider: { api: 'openai-chat', models: { [MODEL]: { context_tokens: CONTEXT_TOKENS } } },
    config: {
      max_concurrent: MAX_CONCURRENT,
      agents: { editor: { tools: ['edit_file'] } },
      defaults: { model: MODEL, max_turns: 4, max_output_tokens: 120, backoff_seconds: 5 },
    },
  });
  const repo = makeRepo(Object.fromEntries(EDITS.map(({ path, text }) => [path, text])));
  const worker = await sluice.worker();
  const submitted = await sluice.batch({ repo: repo.path, defaults: { agent: 'editor' }, jobs: EDITS.map(jobFor) });
  const waitFor = (what, probe) => until(what, probe, STEP_SECONDS);
  const savedTurns = async () => (await sluice.jobsOf(submitted)).reduce((sum, { turns }) => sum + turns, 0);

  await waitFor('a saved reply', async () => (await savedTurns()) > 0);
  await worker.stop('SIGKILL');
  const turnsBeforeKill = await savedTurns();
  await sluice.worker();

  await waitFor('the new worker to save a reply', async () => (await savedTurns()) > turnsBeforeKill);
  await modelServer.kill();
  const callsBeforeOutage = gateway.statuses().length;
  await waitFor('the gateway to report the outage', () => gateway.statuses().slice(callsBeforeOutage).includes(500));
  await modelServer.start();

  await waitFor('the batch to end', async () => (await sluice.get(submitted)).ended_at);
  const batch = await sluice.get(submitted);
  const jobs = await sluice.jobsOf(batch);
  const entries = (await Promise.all(jobs.map((job) => transcriptOf(sluice, job)))).flat();
  const replies = entries.filter(({ type }) => type === 'reply');
  console.log(summaryOf(batch, jobs, entries, modelServer.calls(), gateway.statuses()));

  const landed = jobs.filter(({ state }) => state === 'succeeded').map(({ key }) => key);
  expect(landed.length).toBeGreaterThan(0);
  expect(repo.commitsOn(batch.branch)).toBe(landed.length);
  for (const { path, text, from, to } of EDITS) {
    expect(repo.read(batch.branch, path)).toBe(landed.includes(path) ? text.replace(from, to) : text);
  }
  for (const job of jobs.filter(({ key }) => !landed.includes(key))) {
    expect(MODEL_FAILURES).toContain(job.last_error?.reason);
  }

  // Each saved reply is one call that the server counted. Any other call was in flight at a kill, and is unconfirmed.
  const unsaved = modelServer.calls();
  for (const { usage } of replies) {
    expect(unsaved).toContainEqual(usage);
    unsaved.splice(
      unsaved.findIndex((call) => isDeepStrictEqual(call, usage)),
      1,
    );
  }
  expect(batch.usage).toMatchObject(totalOf(replies.map(({ usage }) => usage)));
  expect(unsaved.length).toBeLessThanOrEqual(batch.unconfirmed.calls);
  expect(Object.values(totalOf(unsaved)).reduce((sum, tokens) => sum + tokens)).toBeLessThanOrEqual(
    batch.unconfirmed.tokens,
  );
});

const transcriptOf = async (sluice, { id }) => (await sluice.ok('GET', `/v1/jobs/${id}/transcript`)).items;

function totalOf(calls) {
  const kinds = ['input_tokens', 'cache_read_tokens', 'output_tokens'];
  return Object.fromEntries(kinds.map((kind) => [kind, calls.reduce((sum, call) => sum + call[kind], 0)]));
}

function summaryOf(batch, jobs, entries, serverCalls, statuses) {
  const reminders = entries.flatMap(({ reminder, subagent }) => (reminder && !subagent ? [reminder] : []));
  const rejections = jobs.flatMap(({ errors }) => errors).filter(({ reason }) => CHECK_FAILURES.includes(reason));
  const reasonsOf = (errors) => errors.map(({ reason }) => reason).join(', ') || 'none';
  return [
    ...jobs.map(
      ({ key, state, turns, errors }) => `${key}: ${state} after ${turns} turns; errors: ${reasonsOf(errors)}`,
    ),
    `Claims of success that were sent back: by a reminder, ${reminders.join(', ') || 'none'}; by a check, ${reasonsOf(rejections)}`,
    ...rejections.map(({ message }) => `  ${message.replaceAll('\n', ' ')}`),
    `LiteLLM answered: ${statuses.join(' ')}`,
    `llama.cpp counted: ${JSON.stringify(totalOf(serverCalls))} in ${serverCalls.length} calls`,
    `Sluice counted: ${JSON.stringify(totalOf([batch.usage]))}, and unconfirmed ${JSON.stringify(batch.unconfirmed)}`,
  ].join('\n');
}
