import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { batchInputSchema } from '../../src/jobs/submission.ts';
import { BIN } from '../support/daemon.ts';
import { startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { answer, configFolder, step, transcript, usageLimit, user } from './logs.ts';

test('the summary, the page and the batch file keep the logs’ text as text, and nothing else is written', async () => {
  const [prompt, path] = ['Fix </title><script>alert(1)</script>\n- key: "x" # y', '/shop/\x1b[2J<img src=x>.ts'];
  const folder = configFolder({
    lost: transcript(0, user(prompt), step(path), step(path), usageLimit()),
    done: transcript(0, user('Other'), answer()),
  });
  const home = tempDir();
  const audit = (...args) =>
    startProcess(process.execPath, [BIN, 'audit', ...args], {
      cwd: home,
      env: { HOME: home, CLAUDE_CONFIG_DIR: folder },
    }).result();

  const { code, stdout } = await audit('--html', 'audit.html', '--batch', 'rest.yaml');
  expect(code).toBe(0);
  expect(stdout).toContain('2 started: 1 completed, 1 cut off');
  expect(stdout).toMatch(/Wasted +200 tokens \(67%\)/);
  expect(stdout).toContain(`sluice run ${home}/rest.yaml --dry-run`);
  expect(stdout).not.toContain('\x1b');
  expect(readdirSync(home).sort()).toEqual(['audit.html', 'rest.yaml']);

  const page = readFileSync(join(home, 'audit.html'), 'utf8');
  expect(page.match(/<rect /g)).toHaveLength(2);
  expect(page).toContain('Fix &#60;/title&#62;');
  expect(page).not.toMatch(/<script|<img/);
  const batch = batchInputSchema.parse(parse(readFileSync(join(home, 'rest.yaml'), 'utf8')));
  expect(batch).toMatchObject({ max_concurrent: 1, jobs: [{ prompt }] });

  const again = await audit('--json', '--batch', 'rest.yaml');
  expect(JSON.parse(again.stdout).tokens).toMatchObject({ total: 300, wasted: 200 });
  expect(again).toMatchObject({ code: 1, stderr: expect.stringMatching(/already exists.*Give another name/) });
});
