import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { freePort, startProcess } from '../support/processes.ts';
import { simulateTasks } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { ntfy } from './install.ts';

test('a real ntfy gets the end of a batch that ended while it was down', async () => {
  const [program, port] = [ntfy(), await freePort()];
  const topic = `http://127.0.0.1:${port}/builds`;
  const sluice = await startInProcess(await simulateTasks({ others: () => ({ text: 'Done.' }) }), {
    config: { notify: { phone: { format: 'ntfy', url_env: 'TOPIC' } } },
    env: { TOPIC: topic },
  });
  const batch = await sluice.succeeded(await sluice.batch({ name: '迁移 to Kotlin', jobs: [{ prompt: 'TASK:a' }] }));
  const status = async () => (await sluice.ok('GET', '/v1/receivers')).items[0];
  await until('a failed delivery', async () => (await status()).failure);

  startProcess(program, ['serve', '--listen-http', `127.0.0.1:${port}`], { env: { HOME: tempDir() } });
  await until('the delivery', async () => (await status()).pending === 0);

  // The response has a line of JSON for each message, so it parses only if there is exactly one.
  expect(await (await fetch(`${topic}/json?poll=1`)).json()).toMatchObject({
    title: `Sluice: Batch 迁移 to Kotlin (${batch.id}) succeeded`,
    message: expect.stringContaining(`sluice status ${batch.id}`),
  });
});
