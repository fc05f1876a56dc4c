import { createHmac } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { Sender } from '../../src/notify/sender.ts';
import { freePort } from '../support/processes.ts';
import { SECRET, startReceiver } from './receiver.ts';

const MESSAGE = {
  id: 'msg_1',
  event: { type: 'batch.paused', at: '2026-01-01T00:00:00.000Z', job_id: null, batch_id: 'batch_1', data: {} },
  title: 'Batch 迁移 is paused',
  text: 'It said: <!channel> & <at user_id="all">all</at>',
  needs_action: true,
};
const TOKEN = 'a-made-up-token-in-the-url';

function senderFor(format, url, secret) {
  const sender = new Sender({ name: 'team', format, url, secret, secret_env: secret && 'SECRET' }, {});
  onTestFinished(() => sender.close());
  return sender;
}

/** Sends the message to a new receiver, and returns the request and the failure. */
async function send(format, { path = '/', secret, answer = [200] } = {}) {
  const receiver = await startReceiver(() => answer);
  const failure = await senderFor(format, receiver.url + path, secret).send(MESSAGE);
  expect(receiver.requests).toHaveLength(1);
  return { ...receiver.requests[0], failure };
}

test('the standardwebhooks package accepts a webhook, whose body is the event', async () => {
  const { body, headers, failure } = await send('webhook', { secret: SECRET, answer: [204] });
  expect(failure).toBeUndefined();
  expect(headers['webhook-id']).toBe('msg_1');
  const { event, title, text } = MESSAGE;
  expect(new Webhook(SECRET).verify(body, headers)).toEqual({ ...event, timestamp: event.at, title, text });
  expect(() => new Webhook(SECRET).verify(body.replace('batch_1', 'batch_2'), headers)).toThrow();
  expect((await send('webhook')).headers).not.toHaveProperty('webhook-signature');
});

test('Slack gets text that mentions no one', async () => {
  expect((await send('slack')).json).toEqual({
    text: 'Sluice: Batch 迁移 is paused\nIt said: &lt;!channel&gt; &amp; &lt;at user_id="all"&gt;all&lt;/at&gt;',
    mrkdwn: false,
    unfurl_links: false,
  });
});

test('Feishu gets seconds and a signature in the body, and no tag', async () => {
  const { json, failure } = await send('feishu', { secret: 's3cret', answer: [200, { code: 0 }] });
  expect(failure).toBeUndefined();
  expect(json).toEqual({
    timestamp: expect.stringMatching(/^\d{10}$/),
    sign: createHmac('sha256', `${json.timestamp}\ns3cret`).update('').digest('base64'),
    msg_type: 'text',
    content: { text: expect.stringMatching(/^Sluice: Batch 迁移 is paused\n[^<]+$/) },
  });
});

test('DingTalk gets milliseconds and a signature beside its token', async () => {
  const path = `/robot/send?access_token=${TOKEN}`;
  const { url, json, failure } = await send('dingtalk', { path, secret: 'SEC1', answer: [200, { errcode: 0 }] });
  const query = Object.fromEntries(url.searchParams);
  expect(failure).toBeUndefined();
  expect(query).toEqual({
    access_token: TOKEN,
    timestamp: expect.stringMatching(/^\d{13}$/),
    sign: createHmac('sha256', 'SEC1').update(`${query.timestamp}\nSEC1`).digest('base64'),
  });
  expect(json).toEqual({ msgtype: 'text', text: { content: `Sluice: ${MESSAGE.title}\n${MESSAGE.text}` } });
});

test('ntfy gets JSON at its root, which may be under a path', async () => {
  const { url, headers, json } = await send('ntfy', { path: '/ntfy/builds', secret: 'tk_1' });
  expect([url.pathname, headers.authorization]).toEqual(['/ntfy/', 'Bearer tk_1']);
  expect(json).toEqual({ topic: 'builds', title: `Sluice: ${MESSAGE.title}`, message: MESSAGE.text, priority: 4 });
});

test.for([
  ['feishu', [200, { code: 19021, msg: 'sign match fail' }], /^Error 19021: sign match fail\. Check the secret/, false],
  ['feishu', [200, { code: 9499, msg: 'Bad Request' }], /^Error 9499/, true],
  ['dingtalk', [200, { errcode: 410100, errmsg: 'too fast' }], /^Error 410100: too fast/, false],
  ['dingtalk', [200, '<html>Sign in</html>'], /no "errcode"\. Check the URL/, false],
  ['slack', [400, 'invalid_payload'], /^HTTP 400: invalid_payload/, true],
  ['slack', [404, `Cannot POST /services/${TOKEN}`], /^HTTP 404: Cannot POST \[redacted\]$/, false],
  ['webhook', [302, '', { location: '/other' }], /Redirects are not followed/, false],
  ['webhook', [500, 'x'.repeat(1_000_000)], /^HTTP 500: x{300,400}…$/, false],
])('a failure of %s is reported: %#', async ([format, answer, error, isAboutMessage]) => {
  const { failure } = await send(format, { path: `/services/${TOKEN}`, answer });
  expect(failure).toMatchObject({ error: expect.stringMatching(error), isAboutMessage });
});

test('a refused connection and a Retry-After are reported', async () => {
  const refused = await senderFor('slack', `http://127.0.0.1:${await freePort()}/`).send(MESSAGE);
  expect(refused.error).toMatch(/^No response: .*ECONNREFUSED/);
  const { failure } = await send('slack', { answer: [429, '', { 'retry-after': '90' }] });
  expect(failure.retryAfterMs).toBe(90_000);
});

test.for([
  ['webhook', undefined, undefined, /url_env names is not set/],
  ['webhook', `hooks.example.com/${TOKEN}`, undefined, /is not an http/],
  ['webhook', `http://me:${TOKEN}@127.0.0.1/`, undefined, /holds a password/],
  ['webhook', 'http://127.0.0.1/', TOKEN, /is not "whsec_" and base64/],
  ['ntfy', 'http://127.0.0.1/a', `“${TOKEN}”`, /not ASCII/],
  ['ntfy', 'http://127.0.0.1/', undefined, /has no topic/],
  ['slack', 'http://127.0.0.1/', TOKEN, /Remove `secret_env`/],
])('a %s receiver at %s is refused without quoting its secrets', ([format, url, secret, problem]) => {
  expect(() => senderFor(format, url, secret)).toThrow(problem);
  expect(() => senderFor(format, url, secret)).not.toThrow(TOKEN);
});
