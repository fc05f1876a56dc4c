import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readEnvironment } from '../../src/config/environment.ts';
import { assertValidSecrets } from '../../src/config/providers.ts';
import { loadSetup } from '../../src/config/setup.ts';
import { apiToken, tokenPath } from '../../src/config/token.ts';
import { tempDir } from '../support/temp.ts';

function load(variables = {}, files = {}) {
  const home = tempDir();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(home, name), content);
  return loadSetup(readEnvironment({ HOME: home, ...variables }, home));
}
const configOf = (toml, variables) => load(variables, { 'sluice.toml': toml }).config;
const providersOf = (variables, toml = '') => [...configOf(toml, variables).providers.values()];
const refusal = (text) => expect.objectContaining({ name: 'SetupError', message: expect.stringContaining(text) });

test('with nothing set, there are defaults and no provider', () => {
  const { environment, config } = load();
  expect(environment).toMatchObject({ host: '127.0.0.1', port: 7474, redisUrl: undefined });
  expect(config).toMatchObject({ max_concurrent: 4, retention_days: 14, defaults: { max_turns: 50, max_attempts: 3 } });
  expect(config.providers.size).toBe(0);
  expect(statSync(environment.dataDir).mode & 0o777).toBe(0o700);
});

test('the file overrides the process, which overrides .env; an empty variable is unset', () => {
  const variables = {
    SLUICE_PORT: '2',
    SLUICE_HOST: '',
    SLUICE_MODEL: 'env',
    CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: '90',
  };
  const { environment, config } = load(variables, { '.env': 'SLUICE_PORT=1\nexport SLUICE_HOST="::1" # mine' });
  expect(environment).toMatchObject({ port: 2, host: '::1' });
  expect(config).toMatchObject({ max_concurrent: 90, defaults: { model: 'env' } });
  expect(configOf('max_concurrent = 5000\ndefaults.model = "file"', variables)).toMatchObject({
    max_concurrent: 5000,
    defaults: { model: 'file' },
  });
});

test.each(['utf8', 'utf16le'])('files saved on Windows as %s are read', (encoding) => {
  const saved = (text) => Buffer.from(`\ufeff${text}\r\n`, encoding);
  const { environment, config } = load(
    {},
    { '.env': saved('SLUICE_PORT=1'), 'sluice.toml': saved('defaults.model = "模型"') },
  );
  expect([environment.port, config.defaults.model]).toEqual([1, '模型']);
});

test('without a configured provider, the standard variables create one', () => {
  expect(providersOf({ ANTHROPIC_API_KEY: 'a\n', OPENAI_API_KEY: 'o' })).toMatchObject([
    { name: 'anthropic', key: 'a', bearer: false },
  ]);
  expect(providersOf({ ANTHROPIC_AUTH_TOKEN: 't', ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' })).toMatchObject([
    { base_url: 'http://127.0.0.1:1', key: 't', bearer: true },
  ]);
  expect(providersOf({ OPENAI_API_KEY: 'o' })).toMatchObject([{ api: 'openai-responses' }]);
  expect(providersOf({ OPENAI_API_KEY: 'o', OPENAI_BASE_URL: 'http://127.0.0.1:1/v1' })).toMatchObject([
    { api: 'openai-chat' },
  ]);
});

test('the vendor’s key is the default only for the vendor’s host', () => {
  const toml = `[providers]
    implied = { api = "anthropic" }
    named = { api = "anthropic", base_url = "https://api.anthropic.com/v1/" }
    stranger = { api = "anthropic", base_url = "https://api.anthropic.com.example" }`;
  expect(providersOf({ ANTHROPIC_API_KEY: 'a' }, toml).map(({ key }) => key)).toEqual(['a', 'a', undefined]);
});

test('a table named after a built-in agent changes only the keys that it sets', () => {
  const explore = configOf('agents.explore.model = "small"').agents.get('explore');
  expect(explore).toMatchObject({ model: 'small', tools: expect.not.arrayContaining(['bash']) });
  expect(explore.tools).toContain('grep');
});

test.each([
  ['max_concurent = 2', 'Did you mean "max_concurrent"?'],
  ['max_concurrent = 0', 'max_concurrent: Too small'],
  ['\ntimezone = Asia', 'line 2'],
  ['timezone = "Beijing"', 'IANA'],
  ['defaults.provider = "nope"', 'defaults.provider: There is no provider "nope"'],
  ['agents.a.tools = ["Read"]', 'agents.a.tools.0'],
  ['providers.a = { api = "anthropic", base_url = "localhost:1" }', 'providers.a.base_url'],
  ['sandbox.pass_env = ["REDIS_URL"]', 'Remove REDIS_URL'],
])('%j is refused with its location', (toml, message) => {
  expect(() => configOf(toml)).toThrow(refusal(message));
});

test.each([
  ['SLUICE_PORT', '80a'],
  ['SLUICE_CONFIG', 'missing.toml'],
  ['SLUICE_LOG_LEVEL', 'loud'],
  ['SLUICE_DATA_DIR', 'file/data'],
  ['CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS', '0'],
])('%s=%s is refused by name', (name, value) => {
  expect(() => load({ [name]: value }, { file: '' })).toThrow(refusal(name));
});

test.each([
  'api_key_env = sk-pasted',
  'api_key_env = "sk-pasted"',
  'api_key = "sk-pasted"',
  'base_url = "http://a:sk-pasted@host"',
])('the error for %s does not repeat the key', (line) => {
  expect(() => configOf(`[providers.a]\napi = "anthropic"\n${line}`)).toThrow(
    expect.objectContaining({ name: 'SetupError', message: expect.not.stringContaining('sk-pasted') }),
  );
});

test('the token is made once and kept private, unless one is given', () => {
  const { environment } = load();
  const token = apiToken(environment);
  expect(token).toMatch(/^[\w-]{43}$/);
  expect(apiToken(environment)).toBe(token);
  expect(statSync(tokenPath(environment.dataDir)).mode & 0o777).toBe(0o600);
  expect(apiToken({ ...environment, variables: { SLUICE_TOKEN: 'mine' } })).toBe('mine');
  expect(() => apiToken({ ...environment, variables: { SLUICE_TOKEN: 'two words' } })).toThrow(refusal('SLUICE_TOKEN'));
  expect(() => apiToken({ ...environment, dataDir: tokenPath(environment.dataDir) })).toThrow(
    refusal('SLUICE_DATA_DIR'),
  );
});

test('secrets are redacted in each of their encodings', () => {
  const { redact } = load({
    OPENAI_API_KEY: 'made-up"key-1234',
    SLUICE_TOKEN: 'made-up-token-1234',
    REDIS_URL: 'redis://:made%40up-password@127.0.0.1',
  });
  const text = String.raw`made-up"key-1234 made-up\"key-1234 made-up-token-1234 made%40up-password made@up-password`;
  expect(redact(text)).toBe(Array(5).fill('[redacted]').join(' '));
});

test('a key that is invalid in a header is refused, and the error names its variable', () => {
  const { providers } = load({ ANTHROPIC_API_KEY: '“sk-made-up”' }).config;
  expect(() => assertValidSecrets(providers)).toThrow(refusal('ANTHROPIC_API_KEY'));
});

const PROVIDER = '[providers.main]\napi = "openai-chat"\n';

test.each([
  ['extra_body = { max_tokens = 9 }', 'Sluice sets it'],
  ['models.m.extra_body = { stream = false }', 'Sluice sets it'],
  ['headers = { Host = "a" }', 'Sluice sets it'],
  ['headers = { "x y" = "a" }', 'Name a header'],
  ['headers = { x = "a\\nb" }', 'printable ASCII'],
  ['header_env = { x = "sk-a-key" }', 'not its value'],
  ['header_env = { x = "SECRET" }\n[sandbox]\npass_env = ["SECRET"]', 'Remove SECRET'],
  ['[defaults]\neffort = "hard"', 'xhigh'],
])('%s is refused', (toml, words) => {
  expect(() => configOf(PROVIDER + toml)).toThrow(refusal(words));
});

test('an unset secret header causes a warning, and an invalid one stops a worker', () => {
  const toml = `${PROVIDER}header_env = { api-key = "SECRET" }`;
  expect(configOf(toml).warnings).toEqual([expect.stringContaining('"api-key"')]);
  expect(() => assertValidSecrets(configOf(toml, { SECRET: 'a\nb' }).providers)).toThrow(refusal('SECRET holds'));
});
