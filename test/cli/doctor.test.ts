import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { steps } from '../../src/simulator/script.ts';
import { providerFor, simulate, startSluice } from '../support/daemon.ts';
import { freePort } from '../support/processes.ts';
import { startRedis } from '../support/redis.ts';
import { tempDir } from '../support/temp.ts';

const script = steps();
const configured = (simulator, options) => startSluice(simulator, { start: false, redis: false, ...options });

async function runDoctor(sluice, env = {}, args = []) {
  const { code, stdout, stderr } = await sluice.command(['doctor', '--json', ...args], env).result();
  const { ok, checks } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  const findingsFor = (name) =>
    checks
      .filter((check) => check.name === name)
      .map(({ status, detail, mend = '' }) => `${status}: ${detail} ${mend}`)
      .join('\n');
  return { ok, findingsFor, printed: stdout + stderr };
}

test('a valid setup passes with one small call, with or without a running daemon', async () => {
  const simulator = await simulate({ script });
  const sluice = await configured(simulator);

  const { code, stdout } = await sluice.command(['doctor']).result();
  expect(code).toBe(0);
  expect(stdout).toMatch(/config.*redis +The embedded Redis is not running.*git.*version \d.*sandbox.*provider main/s);
  expect(simulator.calls).toMatchObject([{ outcome: 'served', maxOutputTokens: 16 }]);

  await sluice.start();
  expect((await runDoctor(sluice)).findingsFor('redis')).toMatch(/^ok: The embedded Redis answers/);
  await sluice.succeeded(await sluice.job({ prompt: 'TASK:a' }));
  expect(await sluice.server.stop()).toBe(0);
});

test('each provider problem is explained with its fix, and no secret is printed', async () => {
  const simulator = await simulate({ script, models: ['test-model'] });
  const { key } = simulator;
  const failing = async (fault) => providerFor(await simulate({ script, fault }));
  const like = (more) => providerFor(simulator, more);
  const secrets = { wrong: 'sk-wrong-made-up-key', pasted: 'gsk_MadeUp0123456789abcdefghij', proxy: 'hunter2' };

  // The proxy forwards nothing, so the host behind it is never looked up.
  const proxy = createServer((_, response) => response.writeHead(407).end()).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());

  const cases = {
    rejected: [like({ api_key_env: 'WRONG' }), /^fail: .*rejected the key in WRONG.*401.*Set WRONG/s],
    keyless: [like({ api_key_env: undefined }), /^fail: .*none was sent.*api_key_env/s],
    unset: [like({ api_key_env: 'UNSET' }), /^fail: UNSET is not set/],
    pasted: [like({ api_key_env: secrets.pasted }), /^fail: .*looks like a key/],
    padded: [like({ api_key_env: 'PADDED' }), /^warn: PADDED has white space.*\nok: /],
    wrapped: [like({ api_key_env: 'WRAPPED' }), /^fail: WRAPPED has white space inside/],
    dialect: [
      await failing(({ api }) => (api === 'openai-chat' ? undefined : { status: 404 })),
      /^fail: .*api = "openai-chat"/,
    ],
    path: [like({ base_url: `${simulator.url}/nowhere` }), /^fail: .*Correct base_url/s],
    model: [like({ models: { 'tset-model': {} } }), /^fail: The model "tset-model" is unknown/],
    quota: [await failing(() => 'quota'), /^fail: .*quota is spent.*Add credit/s],
    busy: [await failing(() => 'overloaded'), /^warn: .*is busy/],
    echo: [await failing(() => ({ status: 401, body: `Bad key ${key}` })), /^fail: .*Bad key \[key\]/s],
    refused: [like({ base_url: `http://127.0.0.1:${await freePort()}` }), /^fail: .*was refused/],
    proxied: [like({ base_url: 'http://provider.invalid' }), /^fail: .*proxy in HTTP_PROXY.*NO_PROXY/s],
  };
  const providers = Object.fromEntries(Object.entries(cases).map(([name, [table]]) => [name, table]));
  const { ok, findingsFor, printed } = await runDoctor(await configured(simulator, { config: { providers } }), {
    WRONG: secrets.wrong,
    PADDED: ` ${key}\n`,
    WRAPPED: `${key.slice(0, 12)}\n${key.slice(12)}`,
    HTTP_PROXY: `http://user:${secrets.proxy}@127.0.0.1:${proxy.address().port}`,
    NO_PROXY: '127.0.0.1',
  });

  expect(ok).toBe(false);
  for (const [name, [, pattern]] of Object.entries(cases))
    expect.soft(findingsFor(`provider ${name}`), name).toMatch(pattern);
  for (const secret of [key.slice(0, 12), ...Object.values(secrets)]) expect(printed).not.toContain(secret);
});

test('doctor times out on a silent provider, and does not call a provider that has no model', async () => {
  const simulator = await simulate({ script, fault: () => 'silent' });
  const config = { defaults: { model: undefined }, providers: { bare: providerFor(simulator, { models: {} }) } };
  const { findingsFor } = await runDoctor(await configured(simulator, { config }), {}, ['--timeout', '1']);
  expect(findingsFor('provider main')).toMatch(/^fail: .*No reply came within 1 s/s);
  expect(findingsFor('provider bare')).toMatch(/^fail: No model is set.*SLUICE_MODEL/);
});

test('an old git and a misconfigured Redis are reported even if the config is invalid', async () => {
  const redis = await startRedis(['--maxmemory-policy', 'allkeys-lru']);
  const sluice = await configured(await simulate({ script }), { redis, config: { max_concurent: 2 } });
  const bin = tempDir();
  writeFileSync(join(bin, 'git'), '#!/bin/sh\necho git version 2.34.1\n', { mode: 0o755 });

  const { findingsFor } = await runDoctor(sluice, { PATH: bin });
  expect(findingsFor('config')).toMatch(/^fail: .*max_concurent/s);
  expect(findingsFor('git')).toMatch(/^fail: .*2\.34\.1.*Install git 2\.39/);
  expect(findingsFor('redis')).toMatch(/^fail: .*noeviction/);
});
