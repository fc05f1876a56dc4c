import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { CLAUDE, step } from './support.ts';

test('under `sluice exec` Claude Code works through the gate, and says at once that a budget is spent', async () => {
  const simulator = await simulateTasks({ mine: [step(1), step(2)] });
  const sluice = await startInProcess(simulator, { workers: 0 });
  const folder = tempDir();
  const claude = [CLAUDE, '-p', 'TASK:mine', '--model', 'test-model', '--permission-mode', 'dontAsk'];
  const exec = (budget) =>
    sluice
      .command(
        ['exec', '--name', 'me', '--budget-usd', budget, '--', ...claude, '--allowedTools', 'Bash'],
        { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
        folder,
      )
      .result();

  expect(await exec('5')).toMatchObject({ code: 0, stdout: expect.stringContaining('finished mine') });
  expect(readFileSync(join(folder, 'steps.txt'), 'utf8')).toBe('1\n2\n');
  const { served, tokens } = simulator.ledger();
  const metrics = await sluice.ok('GET', '/metrics');
  expect(metrics).toContain(`sluice_client_calls_total{client="me"} ${served}\n`);
  expect(metrics).toContain(`sluice_client_tokens_total{client="me",type="output"} ${tokens.output_tokens}\n`);

  expect(await exec('0.001')).toMatchObject({ code: 1, stdout: expect.stringContaining("The key's budget is $0.001") });
  expect(simulator.calls).toHaveLength(served);
});
