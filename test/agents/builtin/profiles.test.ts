import { expect, test } from 'vitest';
import { TOOL_NAMES } from '../../../src/config/schema.ts';
import { use } from '../../../src/simulator/script.ts';
import { PRICES, startInProcess } from '../../support/daemon.ts';
import { makeRepo } from '../../support/repo.ts';
import { runAll, simulateTasks, write } from '../../support/tasks.ts';

test("an agent gets its profile's tools, system prompt and model, and its repository's guide", async () => {
  const provider = await simulateTasks({ explorer: [write('a.txt', 'a')], reviewer: [use('grep', { pattern: 'a' })] });
  const sluice = await startInProcess(provider, {
    provider: { models: { 'test-model': PRICES, small: PRICES } },
    config: {
      agents: {
        reviewer: {
          system_prompt: 'Find bugs.',
          tools: ['read_file', 'grep'],
          disallowed_tools: ['grep'],
          model: 'inherit',
        },
        cheap: { model: 'small', disallowed_tools: ['bash'] },
        noTools: { tools: [] },
      },
    },
  });

  const jobs = await runAll(sluice, {
    plain: { repo: makeRepo({ 'AGENTS.md': 'Use tabs.', 'CLAUDE.md': 'Use spaces.' }).path },
    explorer: { agent: 'explore', repo: makeRepo({ 'CLAUDE.md': 'Use spaces.' }).path },
    reviewer: { agent: 'reviewer' },
    cheap: { agent: 'cheap' },
    noTools: { agent: 'noTools' },
  });

  for (const job of Object.values(jobs)) expect(job.state).toBe('succeeded');
  const first = (task) => provider.callsOf(task)[0];
  const defaultTools = TOOL_NAMES.filter((name) => name !== 'task');
  expect(first('plain')).toMatchObject({ tools: defaultTools, system: expect.stringContaining('Use tabs.') });
  expect(first('plain').system).not.toContain('Use spaces.');
  expect(first('explorer').system).toContain('Use spaces.');
  expect(first('reviewer')).toMatchObject({
    tools: ['read_file'],
    model: 'test-model',
    system: expect.stringContaining('Find bugs.'),
  });
  expect(first('cheap')).toMatchObject({ model: 'small', tools: defaultTools.filter((name) => name !== 'bash') });
  expect(first('noTools').tools).toEqual([]);

  const refusal = [{ isError: true, content: expect.stringContaining('not available') }];
  expect(provider.callsOf('explorer')[1].results).toEqual(refusal);
  expect(provider.callsOf('reviewer')[1].results).toEqual(refusal);
  expect(jobs.explorer.result).toMatchObject({ commit: null, files: [] });
});
