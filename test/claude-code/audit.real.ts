import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runAudit } from '../../src/audit/audit.ts';
import { use } from '../../src/simulator/script.ts';
import { startProcess } from '../support/processes.ts';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { CLAUDE, delegate } from './support.ts';

const refusal = (message, details) => ({
  status: 429,
  headers: { 'x-should-retry': 'false' },
  body: { type: 'error', error: { type: 'rate_limit_error', message, details } },
});

const sum = (calls) => calls.flatMap(({ tokens }) => Object.values(tokens)).reduce((a, b) => a + b, 0);

test('the audit of what the real Claude Code logged agrees with the provider’s ledger', async () => {
  const repo = makeRepo({ 'guide.md': 'Read me\n' });
  const read = use('Read', { file_path: join(repo.path, 'guide.md') });
  const refusals = {
    broke: refusal('Your organization has reached its monthly spend limit.', {
      error_code: 'enforced_spend_limit_reached',
    }),
    throttled: refusal('Too many requests'),
  };
  const simulator = await simulateTasks(
    {
      lead: [
        { tools: ['fine', 'broke', 'throttled'].flatMap((task) => delegate(task).tools) },
        () => ((refusals.broke = undefined), delegate('broke')),
      ],
      others: [read],
    },
    { fault: ({ task, turn }) => (turn === 1 ? refusals[task] : undefined) },
  );
  const HOME = tempDir();
  const env = {
    HOME,
    ANTHROPIC_BASE_URL: simulator.url,
    ANTHROPIC_API_KEY: simulator.key,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  };
  const args = ['-p', 'TASK:lead', '--permission-mode', 'dontAsk', '--allowedTools', 'Agent,Read'];
  expect(await startProcess(CLAUDE, args, { cwd: repo.path, env }).result()).toMatchObject({ code: 0 });

  const { report } = await runAudit([join(HOME, '.claude')], {}, Date.now());
  const lost = ['broke', 'throttled'].map((task) => simulator.callsOf(task)[0]);
  expect(report).toMatchObject({
    subagents: { total: 4, completed: 2, cut_off: 2, repeated: 1, cut_off_by_cause: { usage_limit: 1, rate_limit: 1 } },
    tokens: { ...simulator.ledger().tokens, wasted: sum(lost) },
    calls: { total: simulator.ledger().served },
    most_read_files: [{ path: join(repo.path, 'guide.md'), reads: 4, agents: 4 }],
    advice: { unfinished_tasks: 1 },
    skipped: { torn_lines: 0 },
  });
});
