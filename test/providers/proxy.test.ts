import { expect, test } from 'vitest';
import { proxyFor } from '../../src/providers/proxy.ts';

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

test.each(['localhost:8080', 'llm.localhost', '127.0.0.1', '127.8.9.1', '[::1]:8080', '[::ffff:127.0.0.1]'])(
  'the loopback host %s goes direct',
  (host) => expect(proxyFor(`http://${host}`, { HTTP_PROXY: PROXY })).toBeUndefined(),
);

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
