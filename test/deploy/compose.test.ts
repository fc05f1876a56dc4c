// No Docker engine is needed: these check what could drift from the rest of the repository unnoticed.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { redisUrl } from '../../deploy/docker/container.mjs';
import { loadConfig } from '../../src/config/config.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { parseRedisUrl } from '../../src/store/connection.ts';
import { tempDir } from '../support/temp.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const withDefaults = (text) => text.replaceAll(/\$\{\w+:-([^}]*)\}/g, '$1');

const compose = read('docker-compose.yml');
const dockerfile = read('Dockerfile');
const { services } = parse(compose, { merge: true });
const { redis, api, worker } = services;
const ofAll = (field) => Object.keys(services).flatMap((name) => services[name][field] ?? []);

test('images are pinned to a release', () => {
  const images = [...ofAll('image'), ...captures(dockerfile, /^FROM (?!base\b)(\S+)/gm)];
  expect(images).toHaveLength(4);
  for (const image of images) expect(image).toMatch(/:v?\d+\.\d+\.\d+(-[a-z-]+)?$/);
});

test('ports are published on loopback only, and those of Redis and the workers not at all', () => {
  expect(ofAll('ports').map(withDefaults)).toEqual([7474, 9090, 3000].map((port) => `127.0.0.1:${port}:${port}`));
});

test('every service has a health check, and Sluice does not run as root', () => {
  expect(Object.keys(services).filter((name) => !services[name].healthcheck?.test)).toEqual([]);
  expect(captures(dockerfile, /^USER (\S+)/gm)).toEqual(['node']);
});

test('Redis persists writes, never evicts, and uses the same password as Sluice', () => {
  const option = (name) => redis.command[redis.command.indexOf(`--${name}`) + 1];
  expect(option('appendonly')).toBe('yes');
  expect(option('maxmemory-policy')).toBe('noeviction');
  for (const { environment } of [api, worker]) expect(environment.REDIS_PASSWORD).toBe(option('requirepass'));
});

test.each(['p@ss/w#rd?', '%41 100%', '$HOME `id` "a" \\', '密码:é'])('the password %s survives the URL', (password) => {
  const { options } = parseRedisUrl(redisUrl({ REDIS_PASSWORD: password }));
  expect(options).toMatchObject({ host: 'redis', port: 6379, password });
});

test('no secret has a default, and .env.example asks for each required variable', () => {
  const required = new Set(captures(compose, /\$\{(\w+):\?/g));
  expect(required).toEqual(new Set(['GRAFANA_PASSWORD', 'REDIS_PASSWORD', 'SLUICE_REPOS', 'SLUICE_TOKEN']));
  for (const name of required) expect(read('.env.example')).toContain(`\n${name}=''\n`);
  expect(compose).not.toMatch(/\$\{\w+(PASSWORD|TOKEN|KEY):?-[^}]/);
});

test.each(['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'OPENAI_API_KEY'])('only the workers get %s', (name) => {
  const holders = Object.keys(services).filter((it) =>
    new RegExp(`\\$\\{${name}(?!:\\+)`).test(JSON.stringify(services[it])),
  );
  expect(holders).toEqual(['worker']);
  // Without a placeholder the API would know no provider, and refuse every job.
  expect(api.environment[name]).toBe(`\${${name}:+withheld}`);
});

test('the API and the workers see repositories at the path that the host does', () => {
  for (const { volumes } of [api, worker]) {
    const mount = volumes.find(({ source }) => source?.includes('SLUICE_REPOS'));
    expect(mount.target).toBe(mount.source);
  }
});

test('a worker has an init process, and longer to stop than it takes by default', () => {
  const config = loadConfig(readEnvironment({ SLUICE_CONFIG: join(ROOT, 'deploy/docker/sluice.toml') }, tempDir()));
  expect(worker.init).toBe(true);
  expect(Number(/^(\d+)s$/.exec(worker.stop_grace_period)?.[1])).toBeGreaterThan(config.shutdown_grace_seconds);
});

test.each([
  ['api', api.command],
  // The launcher adds this option, which the help does not list.
  ['worker', [...worker.command, '--id', 'worker_a']],
])('the CLI accepts the command of the %s', (_name, command) => {
  const dir = tempDir();
  // Arguments are checked before the configuration is read, so this error shows that they passed.
  const env = { SLUICE_DATA_DIR: dir, SLUICE_CONFIG: 'absent.toml' };
  const args = [join(ROOT, 'dist/bin/main.js'), ...command];
  expect(() => execFileSync(process.execPath, args, { cwd: dir, env, stdio: 'pipe' })).toThrow(/SLUICE_CONFIG names/);
});

test("the image's scripts exist, and import what the build exports", async () => {
  const scripts = captures(compose + dockerfile, /\/app\/(deploy\/docker\/\S+\.mjs)/g);
  expect(scripts).toHaveLength(2);
  const imports = scripts.flatMap((path) => [...read(path).matchAll(/\{ (.+) \} from '\.\.\/\.\.\/(dist\/.+)'/g)]);
  expect(imports).not.toEqual([]);
  for (const [, names, path] of imports) {
    expect(Object.keys(await import(join(ROOT, path)))).toEqual(expect.arrayContaining(names.split(', ')));
  }
});

test('the build context has every input of the build, and nothing that is not named', () => {
  const rules = captures(read('.dockerignore'), /^([^#\n].*)/gm);
  const [list] = captures(read('scripts/set-up.mjs'), /BUILD_INPUTS = \[([^\]]+)\]/g);
  expect(rules[0]).toBe('*');
  expect(rules).toEqual(expect.arrayContaining(captures(list, /'([^']+)'/g).map((path) => `!${path}`)));
});

test('every path that is mounted from the repository exists', () => {
  const sources = ofAll('volumes').map((mount) => withDefaults(mount.source ?? mount).split(':')[0]);
  const ours = sources.filter((source) => source.startsWith('./'));
  expect(ours).toContain('./deploy/grafana/dashboards');
  expect(ours.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});
