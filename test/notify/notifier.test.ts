import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { afterFailure, Notifier } from '../../src/notify/notifier.ts';
import { openFleet } from '../store/fleet.ts';
import { startReceiver } from './receiver.ts';

const STATE = 'sluice:receiver:team';

async function setUp(respond, events = ['batch.created', 'batch.paused']) {
  const [fleet, receiver] = await Promise.all([openFleet(), startReceiver(respond)]);
  const team = { name: 'team', format: 'webhook', url: receiver.url, events };
  const newNotifier = () => {
    const notifier = new Notifier(team, fleet.store, {}, pino({ level: 'silent' }));
    onTestFinished(() => notifier.close());
    return notifier;
  };
  await fleet.store.notifications.subscribe([team]);
  const notifier = newNotifier();
  return {
    ...fleet,
    receiver,
    newNotifier,
    tick: async (times = 1) => {
      for (let i = 0; i < times; i++) await notifier.tick();
    },
    createBatch: (name) => fleet.batch([{}], { name }),
    status: () => fleet.store.notifications.status('team'),
    /** Ends a backoff (`due_at`), or the wait for the pace (`paced_until`). */
    pass: (field) => fleet.client.hdel(STATE, field),
  };
}

test('a message keeps its id and its text through an outage, and the later ones wait behind it', async () => {
  const { receiver, tick, createBatch, status, pass, store } = await setUp(() => [503, 'Down']);
  const id = await createBatch('first');
  await tick(2);
  await store.batches.update(id, { paused: true });
  expect(await status()).toMatchObject({
    pending: 2,
    deliveries: { failed: 1 },
    failure: { message: 'HTTP 503: Down' },
  });

  receiver.respond = () => [200];
  await pass('due_at');
  await tick(3);
  const [failed, repeated, next] = receiver.requests;
  expect(receiver.bodies().map(({ type }) => type)).toEqual(['batch.created', 'batch.created', 'batch.paused']);
  expect([repeated.body, repeated.headers['webhook-id']]).toEqual([failed.body, failed.headers['webhook-id']]);
  expect(next.headers['webhook-id']).not.toBe(failed.headers['webhook-id']);
  expect(await status()).toMatchObject({ pending: 0, deliveries: { delivered: 2, failed: 1 }, failure: null });
});

test('a storm makes a few messages, which count every event and show the rare one', async () => {
  const { receiver, tick, createBatch, pass, store } = await setUp();
  const ids = [];
  for (let i = 0; i < 150; i++) {
    ids.push(await createBatch(`batch ${i}`));
    if (i === 7) await store.batches.update(ids[i], { paused: true });
    await tick();
  }
  await pass('paced_until');
  await tick();

  const bodies = receiver.bodies();
  // The sixth comes sooner than the last if this machine takes longer than the pace's interval.
  expect(bodies.length).toBeLessThan(9);
  expect(bodies.slice(0, 5).map(({ batch_id }) => batch_id)).toEqual(ids.slice(0, 5));
  expect(bodies.reduce((sum, { data }) => sum + (data.count ?? 1), 0)).toBe(151);
  expect(bodies[5]).toMatchObject({ type: 'digest', data: { counts: { 'batch.paused': 1 } } });
  expect(bodies[5].text).toContain(`- Batch batch 7 (${ids[7]}) is paused\n`);
  expect(bodies[5].data.events).toContainEqual(expect.objectContaining({ type: 'batch.paused', batch_id: ids[7] }));
  expect(Buffer.byteLength(receiver.requests[5].body)).toBeLessThan(20_000);
});

test('a receiver can ask for the end of a publication', async () => {
  const { receiver, tick, createBatch, store } = await setUp(undefined, ['publication.done', 'publication.failed']);
  const id = await createBatch('port');
  for (const error of ['The push was refused.', undefined]) {
    await store.publications.request(id, {});
    await (await store.publications.claim()).release({ error });
    await tick();
  }
  expect(receiver.bodies()).toMatchObject([
    { type: 'publication.failed', text: expect.stringMatching(`^The push was refused.\n.*sluice status ${id}`) },
    { type: 'publication.done', title: `Batch port (${id}) was published` },
  ]);
});

test('several daemons send a message once', async () => {
  const { receiver, newNotifier, createBatch } = await setUp();
  await createBatch('only');
  await Promise.all([newNotifier(), newNotifier(), newNotifier()].map((notifier) => notifier.tick()));
  expect(receiver.requests).toHaveLength(1);
});

test('a message that is refused three times is dropped, and the next one arrives', async () => {
  const { tick, createBatch, status, pass } = await setUp(({ body }) => [body.includes('poison') ? 400 : 200]);
  await createBatch('poison');
  await createBatch('fine');
  for (let i = 0; i < 4; i++) await pass('due_at').then(() => tick());
  expect(await status()).toMatchObject({ pending: 0, deliveries: { failed: 2, dropped: 1, delivered: 1 } });
});

test('a removed receiver leaves nothing behind, and one that Redis has lost subscribes again', async () => {
  const { receiver, tick, createBatch, store, client } = await setUp();
  await createBatch('before');
  await store.notifications.subscribe([]);
  await createBatch('between');
  expect(await client.keys('sluice:receiver*')).toEqual([]);
  await tick();
  const id = await createBatch('after');
  await tick();
  expect(receiver.bodies()).toMatchObject([{ batch_id: id }]);
});

test('the wait heeds Retry-After for up to an hour, and a 410 ends it only at a restart', () => {
  const waitAfter = (failure, failures = 1) => afterFailure({ error: '', ...failure }, failures).retry_ms / 1000;
  expect(waitAfter({ retryAfterMs: 90_000 })).toBe(90);
  expect(waitAfter({ retryAfterMs: 1e12 })).toBe(3600);
  expect(waitAfter({}, 1000)).toBeLessThanOrEqual(15 * 60 * 1.25);
  expect(waitAfter({ status: 410 })).toBeGreaterThan(30 * 86_400);
});
