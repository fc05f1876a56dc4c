import { expect, test } from 'vitest';
import { providerFor, startInProcess } from '../../support/daemon.ts';
import { APIS, bash, deadWith, retry, runAll, simulateTasks, write } from '../../support/tasks.ts';

test.each(APIS)('a broken reply runs no tool and leaves a valid history, over %s', async (api) => {
  const once = [bash('echo ran >> log'), bash('cat log')];
  const halfWritten = { tools: [...write('a.txt', 'a').tools, ...write('b.txt', 'b').tools], stop: 'truncated' };
  const provider = await simulateTasks(
    {
      cut: once,
      overloaded: once,
      truncatedTools: [{ thinking: 'Two files.', ...halfWritten }],
      truncatedText: [{ text: 'The answer is', stop: 'truncated' }],
      alwaysTruncated: () => ({ text: 'The answer is', stop: 'truncated' }),
      empty: [{}, { thinking: 'Hm.' }, { text: ' \n' }],
      alwaysEmpty: () => ({}),
      refused: [{ text: 'No.', stop: 'refused' }],
      badJson: [{ tools: [['write_file', '{"path": "a.txt", ']] }],
      oddText: [{ text: 'nul \0, half \ud83d, 完' }],
    },
    {
      faults: {
        cut: { 0: ['cut'] },
        overloaded: { 0: ['stream_error'] },
        idle: { 0: ['hang'] },
        silent: { 0: ['silent'] },
      },
    },
  );
  const sluice = await startInProcess(provider, {
    provider: { api },
    config: { max_concurrent: 12, providers: { quick: providerFor(provider, { api, idle_timeout_seconds: 1 }) } },
  });

  const jobs = await runAll(sluice, {
    cut: {},
    overloaded: {},
    idle: { provider: 'quick' },
    silent: { provider: 'quick' },
    truncatedTools: {},
    truncatedText: {},
    alwaysTruncated: {},
    empty: {},
    alwaysEmpty: {},
    refused: {},
    badJson: {},
    oddText: {},
  });

  const succeeded = (turns, result = {}) => ({ state: 'succeeded', failed_attempts: 0, turns, result });
  expect(jobs).toMatchObject({
    cut: succeeded(3),
    overloaded: succeeded(3),
    idle: succeeded(1),
    silent: succeeded(1),
    truncatedTools: succeeded(2, { files: [] }),
    truncatedText: succeeded(2, { text: 'finished truncatedText' }),
    alwaysTruncated: deadWith('loop_detected', { turns: 5 }),
    empty: succeeded(4, { text: 'finished empty' }),
    alwaysEmpty: deadWith('loop_detected', { turns: 5 }),
    refused: deadWith('refused', { turns: 1 }),
    badJson: succeeded(2, { files: [] }),
    oddText: succeeded(1, { text: expect.stringMatching(/^nul .* 完$/) }),
  });
  for (const task of ['cut', 'overloaded']) expect(provider.callsOf(task).at(-1).lastInput).toBe('ran\n[Exit code 0]');
  expect(provider.callsOf('truncatedTools')[1].lastInput).toContain('cut off');

  await retry(sluice, jobs.refused);
  await sluice.succeeded(jobs.refused);
  expect(provider.ledger().rejected).toBe(0);
});
