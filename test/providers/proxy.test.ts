import { expect, test } from 'vitest';
import { proxyFor } from '../../src/providers/http/proxy.ts';

const PROXY = 'http://proxy.test:3128';

test.each([
  ['https://api.test', { HTTPS_PROXY: PROXY }, PROXY],
  ['https://api.test', { https_proxy: PROXY, HTTPS_PROXY: 'http://other.test' }, PROXY],
  ['https://api.test', { https_proxy: '', HTTPS_PROXY: 'proxy.test:3128' }, PROXY],
  ['https://api.test', { HTTP_PROXY: PROXY }, undefined],
  ['http://api.test', { http_proxy: PROXY }, PROXY],
  ['http://api.test', { HTTPS_PROXY: PROXY }, undefined],
])('%s with %o goes through %s', (url, env, expected) => {
  expect(proxyFor(url, env)).toBe(expected);
});

test('loopback is exempt only if NO_PROXY says so, as in curl', () => {
  expect(proxyFor('http://127.0.0.1:8080', { HTTP_PROXY: PROXY })).toBe(PROXY);
  expect(proxyFor('http://127.0.0.1:8080', { HTTP_PROXY: PROXY, NO_PROXY: 'localhost,127.0.0.0/8' })).toBeUndefined();
});

test.each([
  ['api.test', '*', true],
  ['api.test', 'other.test, API.test', true],
  ['a.api.test', 'api.test', true],
  ['a.api.test', '.api.test', true],
  ['a.api.test', '*.api.test', true],
  ['myapi.test', 'api.test', false],
  ['api.test', 'api.test:443', true],
  ['api.test:8443', 'api.test:443', false],
  ['192.0.2.7', '192.0.2.0/24', true],
  ['198.51.100.7', '192.0.2.0/24,192.0.2.0/99,100.7', false],
  ['[2001:db8::1]', '[2001:db8::1]:443', true],
  ['[2001:db8::1]', '2001:db8::/32', true],
  ['127.0.0.1.api.test', '', false],
])('%s with NO_PROXY=%s goes direct: %s', (host, NO_PROXY, direct) => {
  expect(proxyFor(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(direct ? undefined : PROXY);
});
