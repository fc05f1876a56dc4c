import { expect, test } from 'vitest';
import { createClient } from '../../src/client/client.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { describeStatus, fetchStatusSummary } from '../../src/mcp/status-summary.ts';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate, startInProcess, TOKEN } from '../support/daemon.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

async function start(options) {
  const sluice = await startInProcess(await simulate({ script: steps(use('give_up', { reason: 'No.' })) }), options);
  return { sluice, client: createClient(readEnvironment({ SLUICE_URL: sluice.url, SLUICE_TOKEN: TOKEN }, tempDir())) };
}

test('a job behind a dead dependency gets advice, even while its batch is running', async () => {
  const { sluice, client } = await start();
  const jobs = [
    { key: 'a', prompt: 'TASK:a' },
    { key: 'b', prompt: 'TASK:b', depends_on: ['a'] },
    { key: 'c', prompt: 'TASK:c', depends_on: ['b'] },
    { key: 'later', prompt: 'TASK:later', run_at: new Date(Date.now() + 3_600_000).toISOString() },
  ];
  const batch = await sluice.ok('POST', '/v1/batches', { jobs });
  const [a, , c, later] = await sluice.jobsOf(batch);
  const next = await until('advice', async () => (await fetchStatusSummary(client, c.id)).stopped);
  expect(next).toContain(`The job waits for ${a.id}, which is dead.`);
  expect((await fetchStatusSummary(client, later.id)).stopped).toBeUndefined();
});

test('with no worker, the status does not claim that the work continues', async () => {
  const { sluice, client } = await start({ workers: 0 });
  const { id } = await sluice.job({ prompt: 'TASK:a' });
  expect((await describeStatus(client, await fetchStatusSummary(client, id))).join('\n')).toMatch(
    /No worker is running.*for the user\): sluice worker/s,
  );
});
