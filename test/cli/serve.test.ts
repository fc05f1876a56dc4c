import { execFileSync, execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { parseRedisUrl } from '../../src/store/connection.ts';
import { openStore } from '../../src/store/store.ts';
import { BIN, simulate, startSluice, TOKEN } from '../support/daemon.ts';
import { freePort, startProcess } from '../support/processes.ts';
import { silent, startRedis } from '../support/redis.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

const PASSWORD = 'made@up/redis#password';
const login = `:${encodeURIComponent(PASSWORD)}@127.0.0.1`;

const configured = async (options) => startSluice(await simulate({ script: steps() }), { workers: 0, ...options });
const curlLines = (output) => output.match(/^ +curl .*$/gm);
const shell = (line, env) => execSync(line, { env: { PATH: process.env.PATH, ...env }, encoding: 'utf8' });

test('the embedded Redis keeps jobs over a stop and a kill -9, and a second serve is refused', async () => {
  const sluice = await configured({ redis: false });
  const first = JSON.parse(shell(curlLines(sluice.server.stdout())[1], { SLUICE_TOKEN: TOKEN }));

  const second = await sluice.command(['serve']).result();
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining(`${sluice.server.pid}`) });
  expect(second.stderr.trim().split('\n')).toHaveLength(1);

  expect(await sluice.server.stop()).toBe(0);
  await sluice.start();
  const jobs = [first, await sluice.job({ prompt: 'Just before the kill' })];
  await sluice.server.stop('SIGKILL');
  await sluice.start();

  expect((await sluice.ok('GET', '/v1/jobs')).items).toEqual(jobs);
  expect(await sluice.server.stop('SIGINT')).toBe(0);
});

test('`npm start` with no provider says how to add one, prints a curl line that works, and stops with npm', async () => {
  const [project, redis] = [tempDir(), await startRedis()];
  const { start } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).scripts;
  writeFileSync(join(project, 'package.json'), JSON.stringify({ scripts: { start } }));
  symlinkSync(join(BIN, '../..'), join(project, 'dist'));
  const env = { HOME: project, SLUICE_DATA_DIR: join(project, "it's data"), SLUICE_PORT: '0', REDIS_URL: redis.url };
  const npm = startProcess('npm', ['start', '--no-update-notifier', '--', '--workers', '0'], { cwd: project, env });
  const [curl] = await until('the banner', () => curlLines(npm.stdout()));

  expect(npm.stdout()).toContain('Set ANTHROPIC_API_KEY or OPENAI_API_KEY');
  expect(JSON.parse(shell(curl))).toEqual({ items: [], next_cursor: null });
  expect(JSON.parse(shell(`${curl} -H 'Content-Type: application/json' -d '{"prompt":"a"}'`))).toMatchObject({
    status: 400,
    detail: expect.stringContaining('No provider is configured'),
  });
  const { stdout: token } = await startProcess(process.execPath, [BIN, 'token'], { cwd: project, env }).result();
  expect(token).toBe(readFileSync(join(env.SLUICE_DATA_DIR, 'token'), 'utf8'));
  expect(npm.stdout() + npm.stderr()).not.toContain(token.trim());

  npm.signal('SIGTERM');
  expect(await npm.result()).toMatchObject({ code: 0, stderr: expect.stringContaining('Stopping') });
});

test('a job runs on a REDIS_URL with TLS and a password, and no secret reaches a log, Redis or a reply', async () => {
  const [dir, port] = [tempDir(), await freePort()];
  const [cert, key] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const tls = ['--tls-port', `${port}`, '--tls-cert-file', cert, '--tls-key-file', key, '--tls-auth-clients', 'no'];
  const redis = await startRedis([...tls, '--bind', '127.0.0.1', '--requirepass', PASSWORD]);
  const simulator = await simulate({
    script: steps(use('bash', { command: 'env' })),
    fault: ({ task }) =>
      task === 'echo' ? { status: 400, body: { error: { message: `Bad: ${simulator.key}` } } } : undefined,
  });
  const sluice = await startSluice(simulator, {
    start: false,
    env: { REDIS_URL: `rediss://${login}:${port}/2`, SLUICE_LOG_LEVEL: 'trace' },
    redis,
  });

  const untrusting = await sluice.command(['serve']).result();
  expect(untrusting).toMatchObject({ code: 1, stderr: expect.stringContaining('NODE_EXTRA_CA_CERTS') });

  await sluice.start({ NODE_EXTRA_CA_CERTS: cert });
  const job = await sluice.succeeded(await sluice.job({ prompt: 'TASK:env' }));
  const echoed = await sluice.ended(await sluice.job({ prompt: 'TASK:echo' }));
  const transcript = await sluice.ok('GET', `/v1/jobs/${job.id}/transcript`);
  const replies = JSON.stringify([echoed, transcript, await sluice.ok('GET', '/v1/limits')]);
  await Promise.all([sluice.server.stop(), sluice.server.result()]);
  const stored = readdirSync(join(redis.socket, '..'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('');

  expect(stored).toContain('PATH=');
  expect(echoed.last_error.message).toContain('Bad: ');
  const logs = sluice.server
    .stderr()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(logs).toContainEqual(expect.objectContaining({ job_id: job.id, msg: 'Job accepted' }));
  const everything = [untrusting.stderr, sluice.server.stdout(), sluice.server.stderr(), replies, stored].join('\n');
  const secrets = [simulator.key, TOKEN, PASSWORD, encodeURIComponent(PASSWORD)];
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
  expect(existsSync(join(sluice.dataDir, 'redis'))).toBe(false);
});

test('a Redis that evicts keys, or holds another format, is refused in one line', async () => {
  const sluice = await configured({ start: false, redis: await startRedis(['--maxmemory-policy', 'allkeys-lru']) });
  const refusal = (pattern) => ({ code: 1, stdout: '', stderr: expect.stringMatching(pattern) });
  expect(await sluice.command(['serve']).result()).toEqual(refusal(/^sluice: .*allkeys-lru.*noeviction\.\n$/));

  await sluice.redis.client.config('SET', 'maxmemory-policy', 'noeviction');
  await sluice.redis.client.set('sluice:format', 999);
  expect(await sluice.command(['serve']).result()).toEqual(refusal(/^sluice: .*format 999.*\n$/));
});

test('a wrong REDIS_URL is explained without its password', async () => {
  const port = await freePort();
  await startRedis(['--port', `${port}`, '--bind', '127.0.0.1', '--requirepass', PASSWORD]);
  const cases = {
    [`redis://127.0.0.1:${port}`]: 'refused the login',
    [`redis://:wrong-made@127.0.0.1:${port}`]: 'refused the login',
    [`redis://${login}:${port}/99`]: 'no such database',
    [`redis://:${PASSWORD}@127.0.0.1:${port}`]: 'Percent-encode',
    [`127.0.0.1:${port}`]: 'not a Redis address',
  };
  const open = async (url) => openStore({ address: parseRedisUrl(url), waitsForRedis: false, hint: '', log: silent });
  for (const [url, cause] of Object.entries(cases)) {
    const error = await open(url).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'SetupError', message: expect.stringContaining(cause) });
    expect(error.message).not.toContain('made');
  }
});
