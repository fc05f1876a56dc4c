import { expect, test } from 'vitest';
import { createSignIn, SESSION_DAYS } from '../../src/api/sign-in.ts';
import { TOKEN } from '../support/daemon.ts';
import { startApi } from './support.ts';

const as = (token) => ({ authorization: `Bearer ${token}` });

test('a code buys one session, which does all that the token does but make codes', async () => {
  const api = await startApi();
  const redeem = (code) => api.request('POST', '/sign-in', { code }, { authorization: '' });
  const { code } = await api.post('/v1/sign-in-codes');
  const [stored] = await api.redis.client.keys('sluice:sign-in:*');
  expect(stored).not.toContain(code);
  expect(await api.redis.client.ttl(stored)).toBeGreaterThan(0);

  const answers = await Promise.all([code, code, code, 'made-up', TOKEN].map(redeem));
  expect(answers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([201, 401, 401, 401, 401]);
  const { token } = answers.find(({ status }) => status === 201).body;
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
