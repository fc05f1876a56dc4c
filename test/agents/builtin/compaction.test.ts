import { expect, test } from 'vitest';
import { PRICES, startInProcess } from '../../support/daemon.ts';
import { APIS, bash, deadWith, runAll, simulateTasks } from '../../support/tasks.ts';

const WINDOW = 8000;
const STEPS = 8;

/** A model that reads its progress from the request, so it finishes only if the summaries reach it. */
function longTask({ body, tools }) {
  const done = Math.max(0, ...[...JSON.stringify(body).matchAll(/did step (\d+)/g)].map(([, step]) => Number(step)));
  if (tools.length === 0) return { text: `I did step ${done}.` };
  if (done === STEPS) return { text: 'All done.' };
  const step = done + 1;
  return {
    thinking: `Now ${step}.`,
    ...bash(`echo ${step} >> log; seq ${step}0000 ${step}1000; echo did step $((${step}))`),
  };
}

test.each(APIS)('a long conversation is summarised into a fresh one, over %s', async (api) => {
  const provider = await simulateTasks({ others: longTask }, { contextTokens: WINDOW });
  const sluice = await startInProcess(provider, {
    provider: { api, models: { 'test-model': PRICES, known: { ...PRICES, context_tokens: WINDOW } } },
    config: { defaults: { max_output_tokens: 1024 } },
  });
  const verify = `seq ${STEPS} | diff - log`;

  const jobs = await runAll(sluice, {
    knownWindow: { model: 'known', verify },
    unknownWindow: { verify },
    tooLarge: { prompt: `TASK:tooLarge ${'word '.repeat(WINDOW)}` },
  });

  const finished = { state: 'succeeded', failed_attempts: 0, result: { text: 'All done.' } };
  expect(jobs).toMatchObject({
    knownWindow: finished,
    unknownWindow: finished,
    tooLarge: deadWith('context_overflow'),
  });
  const rejections = (task) => provider.callsOf(task).filter(({ outcome }) => outcome === 'rejected');
  expect(rejections('knownWindow')).toEqual([]);
  expect(rejections('unknownWindow')).not.toEqual([]);

  for (const { id } of [jobs.knownWindow, jobs.unknownWindow]) {
    const { items } = await sluice.ok('GET', `/v1/jobs/${id}/transcript?limit=1000`);
    const [first, ...later] = items.filter(({ type }) => type === 'start');
    expect(later).not.toEqual([]);
    for (const start of later) expect(start).toMatchObject({ system: first.system, tools: first.tools });
  }
});
