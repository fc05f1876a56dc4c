import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { use } from '../../../src/simulator/script.ts';
import { PRICES, startSluice } from '../../support/daemon.ts';
import { makeRepo } from '../../support/repo.ts';
import { bash, runAll, simulateTasks } from '../../support/tasks.ts';

const SECRET = 'made-up-secret-of-a-gateway';

test('settings reach the provider from every layer, and a secret header reaches nothing else', async () => {
  const seen = {};
  const scripts = {
    parent: [use('task', { prompt: 'TASK:child', agent: 'deep' })],
    stuck: [use('give_up', { reason: 'Stuck' })],
    printsEnv: [bash('env; echo made-up-secret-of-a-$(echo gateway)')],
  };
  const fault = ({ task, body, headers }) => void (seen[task] = { ...body, headers });
  const provider = await simulateTasks(scripts, { fault });
  const sluice = await startSluice(provider, {
    env: { GATEWAY_KEY: `Bearer ${SECRET}` },
    provider: {
      api: 'openai-chat',
      headers: { 'X-Team': 'payments' },
      header_env: { 'x-gateway-key': 'GATEWAY_KEY' },
      extra_body: { top_k: 20, options: { a: 1 } },
      models: { 'test-model': PRICES, small: { context_tokens: 40_000, extra_body: { options: { b: 2 } } } },
    },
    config: { max_spawn_depth: 1, defaults: { temperature: 0.2 }, agents: { deep: { effort: 'max' } } },
  });

  const { stuck } = await runAll(sluice, {
    printsEnv: {},
    small: { model: 'small' },
    explicit: { model: 'small', max_output_tokens: 32_768 },
    deep: { agent: 'deep' },
    capped: { agent: 'deep', max_output_tokens: 500 },
    parent: { service_tier: 'flex', temperature: 0 },
    stuck: { effort: 'low' },
  });
  await sluice.command(['retry', stuck.id, '--effort', 'xhigh']).result();
  const batch = await sluice.batch({
    repo: makeRepo({ each: '' }).path,
    defaults: { effort: 'none', temperature: 1 },
    for_each: { files: 'each', prompt: 'TASK:{{path}}', effort: 'medium' },
  });
  writeFileSync(
    join(sluice.home, 'jobs.csv'),
    'Prompt,Effort,Temperature,Service Tier\nTASK:row,none,0.7,flex\nTASK:flag,,,\n',
  );
  sluice.command(['run', 'jobs.csv', '--effort', 'minimal']);
  await Promise.all([
    sluice.succeeded(stuck),
    sluice.succeeded(batch),
    provider.waitForCall('row', 0),
    provider.waitForCall('flag', 0),
  ]);

  const headers = { 'x-team': 'payments', 'x-gateway-key': `Bearer ${SECRET}` };
  expect(seen).toMatchObject({
    printsEnv: { headers, top_k: 20, temperature: 0.2, max_tokens: 32_768 },
    small: { options: { a: 1, b: 2 }, max_tokens: 10_000 },
    explicit: { max_tokens: 32_768 },
    deep: { reasoning_effort: 'max', max_tokens: 64_000 },
    capped: { max_tokens: 500 },
    child: { reasoning_effort: 'max', service_tier: 'flex', temperature: 0, max_tokens: 64_000 },
    stuck: { reasoning_effort: 'xhigh', max_tokens: 64_000 },
    each: { reasoning_effort: 'medium', temperature: 1 },
    flag: { reasoning_effort: 'minimal' },
    row: { reasoning_effort: 'none', temperature: 0.7, service_tier: 'flex' },
  });
  expect(Object.keys(seen.printsEnv).filter((field) => /effort|tier/.test(field))).toEqual([]);
  const shown = provider.callsOf('printsEnv')[1].lastInput;
  expect(shown).toContain('[redacted]');
  expect(shown).not.toContain('GATEWAY_KEY');
  expect(shown + sluice.server.stderr()).not.toContain(SECRET);
});
