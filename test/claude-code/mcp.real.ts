import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { batchIdIn } from '../cli/support.ts';
import { BIN, startSluice } from '../support/daemon.ts';
import { freePort, startProcess } from '../support/processes.ts';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { CLAUDE } from './support.ts';

const [SET_UP] = /^claude mcp add .*$/m.exec(readFileSync(new URL('../../docs/mcp.md', import.meta.url), 'utf8'));

test('set up as the manual says, Claude Code hands subtasks to Sluice and reads what they did', async () => {
  const tool = (name, input) => use(`mcp__sluice__${name}`, input);
  const simulator = await simulateTasks({
    lead: [
      tool('submit', { for_each: { files: '*.txt', prompt: 'TASK:{{stem}}', scope: ['{{path}}'], max_turns: 5 } }),
      ({ lastInput }) => tool('wait', { id: batchIdIn(lastInput), timeout_seconds: 600 }),
      ({ lastInput }) => tool('results', { batch_id: batchIdIn(lastInput) }),
      ({ lastInput }) => tool('read', { id: /job_\w+/.exec(lastInput)[0], part: 'diff' }),
      ({ results }) => ({ text: results[0].content }),
    ],
    others: [({ task }) => write(`${task}.txt`, `new ${task}\n`)],
  });
  // Use the token that the daemon creates in its default data directory, as a user would.
  const [HOME, bin, SLUICE_PORT] = [tempDir(), tempDir(), `${await freePort()}`];
  await startSluice(simulator, { env: { HOME, SLUICE_PORT, SLUICE_TOKEN: '', SLUICE_DATA_DIR: '' } });
  symlinkSync(BIN, join(bin, 'sluice'));
  symlinkSync(CLAUDE, join(bin, 'claude'));
  const repo = makeRepo({ 'a.txt': 'old\n', 'b.txt': 'old\n' });
  const env = {
    HOME,
    SLUICE_PORT,
    PATH: `${bin}:${process.env.PATH}`,
    ANTHROPIC_BASE_URL: simulator.url,
    ANTHROPIC_API_KEY: simulator.key,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const shell = (command) => startProcess('sh', ['-c', command], { cwd: repo.path, env }).result();

  expect(await shell(SET_UP)).toMatchObject({ code: 0 });
  const { code, stdout } = await shell('claude -p TASK:lead --permission-mode dontAsk --allowedTools mcp__sluice');

  expect(code).toBe(0);
  expect(stdout).toMatch(/> -old\n> \+new a\n/);
  const [, , waited, listed] = simulator.callsOf('lead').map(({ lastInput }) => lastInput);
  expect(listed).toMatch(/a\.txt .*changed 1 file, \+1 -1\n> finished a\nb\.txt .*\n> finished b\n/);
  expect(repo.changed(`sluice/${batchIdIn(waited)}`)).toEqual(['a.txt', 'b.txt']);
});
