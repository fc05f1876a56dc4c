import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { ASK, keysOf, start } from './support.ts';

const CALLER = `
  const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key, OWN } = process.env;
  const response = await fetch(url + '/v1/messages', { method: 'POST', headers: { 'x-api-key': key }, body: process.argv[1] });
  console.log((await response.json()).content[0].text, OWN);
  process.exit(7);`;
const WAITER = ['sh', '-c', 'trap "echo interrupted" INT; echo ready; while :; do sleep 0.05; done'];

test('exec gives the program a key, its arguments and the environment, and passes on the exit code', async () => {
  const { sluice } = await start();
  const program = [process.execPath, '--input-type=module', '--eval', CALLER, JSON.stringify(ASK)];
  const env = { OWN: 'kept', ANTHROPIC_API_KEY: 'sk-made-up-own-key' };

  const called = await sluice.command(['exec', '--name', 'mine', '--', ...program], env).result();
  const missing = await sluice.command(['exec', '--', 'no-such-program']).result();

  expect(called).toEqual({ code: 7, stdout: 'Hello kept\n', stderr: '' });
  expect(missing).toMatchObject({ code: 127, stderr: expect.stringContaining('"no-such-program" was not found') });
  expect(await keysOf(sluice)).toEqual([]);
  expect(await sluice.ok('GET', '/metrics')).toContain('sluice_client_calls_total{client="mine"} 1\n');
});

test('exec renews a short-lived key, passes on signals, and removes the key when one ends the program', async () => {
  const { sluice } = await start();
  const exec = sluice.command(['exec', '--budget-usd', '2', '--', ...WAITER]);
  await until('the program to start', () => exec.stdout().includes('ready'));
  const [key] = await keysOf(sluice);
  expect(key).toMatchObject({ name: 'sh', budget_usd: 2, expires_at: expect.any(String) });
  await until('a renewal', async () => (await keysOf(sluice))[0].expires_at > key.expires_at);

  exec.signal('SIGINT');
  await until('the program to handle it', () => exec.stdout().includes('interrupted'));
  expect(await exec.stop('SIGTERM')).toBe(143);
  expect(await keysOf(sluice)).toEqual([]);
});
