import { expect, test } from 'vitest';
import { createSignIn, SESSION_DAYS } from '../../src/api/sign-in.ts';
import { LIMITS } from '../../src/jobs/limits.ts';
import { TOKEN } from '../support/daemon.ts';
import { startApi } from './support.ts';

const has = (text) => expect.stringContaining(text);

test('every documented route under /v1 needs the token, and no other does', async () => {
  const api = await startApi();
  const { paths } = await api.get('/openapi.json');
  const routes = Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((verb) => [verb, path]));
  routes.push(['get', '/v1/nothing'], ['get', '/docs'], ['get', '/openapi.json']);

  for (const [verb, path] of routes) {
    const { status } = await api.request(verb.toUpperCase(), path, undefined, { authorization: '' });
    const open = path === '/sign-in' ? 400 : 200;
    expect([path, status]).toEqual([path, path.startsWith('/v1/') ? 401 : open]);
  }
  for (const authorization of [`Bearer ${TOKEN}x`, `Basic ${TOKEN}`, TOKEN, 'Bearer']) {
    const { status, headers } = await api.request('POST', '/v1/jobs', '{broken', { authorization });
    expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
  }
  expect((await api.request('GET', '/v1/jobs', undefined, { authorization: `bearer ${TOKEN}` })).status).toBe(200);
});

test('a code is exchanged for one session, which can do everything except create codes', async () => {
  const api = await startApi();
  const as = (token) => ({ authorization: `Bearer ${token}` });
  const redeem = (code) => api.request('POST', '/sign-in', { code }, { authorization: '' });
  const { code } = await api.post('/v1/sign-in-codes');
  const [stored] = await api.redis.client.keys('sluice:sign-in:*');
  expect(stored).not.toContain(code);
  expect(await api.redis.client.ttl(stored)).toBeGreaterThan(0);

  const responses = await Promise.all([code, code, code, 'made-up', TOKEN].map(redeem));
  expect(responses.map(({ status }) => status).sort((a, b) => a - b)).toEqual([201, 401, 401, 401, 401]);
  const { token } = responses.find(({ status }) => status === 201).body;
  expect(token).not.toContain(TOKEN);
  expect((await api.request('POST', '/v1/jobs', { prompt: 'a' }, as(token))).status).toBe(201);
  expect((await api.request('POST', '/v1/sign-in-codes', undefined, as(token))).status).toBe(403);

  const prolonged = token.replace(/\d+/, (expiry) => Number(expiry) + 1);
  for (const wrong of [prolonged, token.slice(0, -1), `${token}A`, 'session', code])
    expect((await api.request('GET', '/v1/jobs', undefined, as(wrong))).status).toBe(401);
  expect(await redeem('x'.repeat(2000))).toMatchObject({
    status: 413,
    body: { detail: expect.stringContaining('1024') },
  });

  const codes = api.store.signInCodes;
  const renewed = createSignIn('another-token', codes);
  expect(createSignIn(TOKEN, codes).isSession(token)).toBe(true);
  expect(createSignIn(TOKEN, codes, () => Date.now() + SESSION_DAYS * 86_400_000).isSession(token)).toBe(false);
  expect(renewed.isSession(token)).toBe(false);
  expect(await renewed.redeem((await api.post('/v1/sign-in-codes')).code)).toBeUndefined();
});

test('every kind of error is a problem document', async () => {
  const api = await startApi();
  const cases = [
    [400, 'POST', '/v1/jobs', '{"prompt":'],
    [400, 'POST', '/v1/jobs', '[]'],
    [400, 'POST', '/v1/jobs'],
    [400, 'GET', '/v1/jobs/%zz'],
    [404, 'GET', '/v1/jobs/job_missing'],
    [404, 'GET', '/v1/jobs/job_missing/transcript'],
    [404, 'GET', '/v1/jobs/job_missing/diff'],
    [404, 'POST', '/v1/batches/batch_missing/cancel'],
    [404, 'GET', '/v1/events?job_id=job_missing'],
    [404, 'GET', '/elsewhere'],
    [415, 'POST', '/v1/jobs', 'prompt=a', { 'content-type': 'application/x-www-form-urlencoded' }],
    [431, 'GET', '/v1/jobs', undefined, { 'x-long': 'a'.repeat(20_000) }],
  ];
  for (const [status, ...request] of cases) {
    const { headers, body, ...response } = await api.request(...request);
    expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
    expect([response.status, body]).toMatchObject([
      status,
      { status, type: 'about:blank', detail: expect.any(String) },
    ]);
  }
});

test('a 400 points at each issue and suggests names for unknown fields, and nothing is stored', async () => {
  const api = await startApi();
  const job = { prompt: ' ', max_turn: 3, priority: 1.5, run_at: '2030-01-01T00:00:00', env: { 'a/b~': 'c' } };
  expect(await api.issues('/v1/jobs', job)).toEqual({
    '/prompt': has('empty'),
    '/max_turn': has('Did you mean "max_turns"?'),
    '/priority': has('int'),
    '/run_at': has('offset'),
    '/env/a~1b~0': has('letters'),
  });
  expect(await api.issues('/v1/batches', { defaults: { key: 'a' }, jobs: [{}, { promt: 'b' }] })).toEqual({
    '/defaults/key': has('Unknown field'),
    '/jobs/1/promt': has('"prompt"'),
  });
  expect(await api.issues('/v1/jobs?dryrun=true', { prompt: 'a' })).toEqual({ '/dryrun': has('Unknown field') });
  expect(Object.keys(await api.issues('/v1/jobs?limit=1001&cursor=x&state=done&batch_id=a:b'))).toHaveLength(4);
  expect((await api.get('/v1/jobs')).items).toEqual([]);
});

test('input past a limit is rejected, however deep or long it is', async () => {
  const api = await startApi();
  const nested = (depth) => `{"prompt":"a","metadata":${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}}`;
  expect(await api.post('/v1/jobs', nested(LIMITS.metadataDepth))).toMatchObject({ state: 'queued' });
  for (const depth of [LIMITS.metadataDepth + 1, 100_000]) {
    expect(await api.issues('/v1/jobs', nested(depth))).toEqual({ '/metadata': has('levels deep') });
  }

  const tooMuch = {
    prompt: 'a'.repeat(LIMITS.promptLength + 1),
    verify: 'a'.repeat(LIMITS.commandLength + 1),
    setup: 'a\0b',
    key: 'a\nb',
    metadata: { a: 'a'.repeat(LIMITS.metadataBytes) },
    timeout_seconds: LIMITS.seconds + 1,
    backoff_seconds: -1,
    fallback: Array(LIMITS.fallbacks + 1).fill(0),
  };
  const pointers = Object.keys(tooMuch).map((field) => `/${field}`);
  expect(Object.keys(await api.issues('/v1/jobs', tooMuch)).sort()).toEqual(pointers.sort());

  const batchOf = (count) => ({ jobs: Array(count).fill(0) });
  expect(await api.issues('/v1/batches', batchOf(0))).toEqual({ '/jobs': has('at least one') });
  expect(Object.keys(await api.issues('/v1/batches', batchOf(500)))).toHaveLength(100);
  expect(await api.issues('/v1/batches', batchOf(LIMITS.jobsPerBatch + 1))).toEqual({ '/jobs': has('Split') });
});

test('bodies are accepted in UTF-8 and UTF-16, with broken surrogates and with any RFC 3339 time', async () => {
  const api = await startApi();
  const json = '\ufeff{\r\n"prompt": "修复 café"\r\n}';
  for (const bytes of [Buffer.from(json), Buffer.from(json, 'utf16le'), Buffer.from(json, 'utf16le').swap16()]) {
    expect((await api.post('/v1/jobs', bytes)).prompt).toBe('修复 café');
  }
  expect(await api.issues('/v1/jobs', Buffer.from('{"prompt":"café"}', 'latin1'))).toEqual({ '': has('UTF-8') });
  expect((await api.post('/v1/jobs', { prompt: 'Cut 😀'.slice(0, -1) })).prompt).toBe('Cut \ufffd');
  for (const run_at of ['2999-01-01T08:00:00+08:00', '2999-01-01t00:00:00z', '2999-01-01 00:00:00.000000+00:00']) {
    expect((await api.post('/v1/jobs', { prompt: 'a', run_at })).wake_at).toBe('2999-01-01T00:00:00.000Z');
  }
});

test('the OpenAPI document matches the request bodies and the actual responses', async () => {
  const api = await startApi();
  const { paths, components } = await api.get('/openapi.json');
  const bodyOf = (path) => paths[path].post.requestBody.content['application/json'].schema;
  expect(bodyOf('/v1/jobs')).toMatchObject({
    required: ['prompt'],
    properties: { run_at: { format: 'date-time', description: has('start') } },
  });
  expect(bodyOf('/v1/batches')).toMatchObject({ properties: { jobs: { type: 'array' }, for_each: {} } });

  const responses = {
    Job: await api.post('/v1/jobs', { prompt: 'a' }),
    Batch: await api.post('/v1/batches', { jobs: [{ prompt: 'a' }] }),
    Problem: (await api.request('POST', '/v1/jobs', {})).body,
  };
  for (const [name, response] of Object.entries(responses)) {
    const { required, properties } = components.schemas[name];
    expect(Object.keys(response)).toEqual(expect.arrayContaining(required));
    expect(Object.keys(properties)).toEqual(expect.arrayContaining(Object.keys(response)));
  }
});

test('/docs shows the OpenAPI document, and a wrong path under it is a problem document', async () => {
  const api = await startApi();
  expect(await api.get('/docs')).toContain('<title>Sluice API</title>');
  expect(await api.get('/docs/json')).toEqual(await api.get('/openapi.json'));
  expect(await api.get('/docs/yaml')).toContain('/v1/jobs:');
  for (const path of ['/docs/nothing', '/docs/static/nothing.js'])
    expect((await api.request('GET', path)).body).toMatchObject({ status: 404, detail: has('There is no route') });
});
