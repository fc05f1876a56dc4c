import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import type { Answer, Simulator } from '../../src/simulator/simulator.ts';
import { sdkClient } from './sdk-clients.ts';
import { APIS, ask, post, simulate, user } from './support.ts';

const repeats = ({ calls }: Simulator) => calls.map(({ repeat }) => repeat);

test.each(APIS)('on %s, tells continued work from work that is paid for again', async (api) => {
  const simulator = await simulate({ script: steps(use('look', {})) });
  const client = sdkClient(simulator, api, true);
  const begin = (task: string) => client.send([user(`TASK:${task}`)]);

  const { messages, calls } = await begin('a');
  const reconcile = (result: string) =>
    client.send([user('TASK:a'), ...messages, ...client.results([calls[0]!.id], result)]);
  await reconcile('one result');
  await reconcile('another result');
  await begin('b');
  await begin('b');
  await begin('b');

  expect(repeats(simulator)).toEqual([false, false, true, false, true, true]);
  expect(simulator.ledger()).toMatchObject({ served: 6, paidTwice: 3, restartedTasks: 1, finishedTasks: 1 });
});

test('a summary opens a new conversation, but a new system prompt does not', async () => {
  const simulator = await simulate();
  await ask(simulator, 'anthropic', 'TASK:a', { system: 'It is Monday' });
  await ask(simulator, 'anthropic', [user('TASK:a'), user('So far: half done')], { system: 'It is Monday' });
  await ask(simulator, 'anthropic', 'TASK:a', { system: 'It is Tuesday' });
  expect(repeats(simulator)).toEqual([false, false, true]);
});

test('asking again after a broken, truncated or empty reply is no repeat', async () => {
  const answers: Answer[] = [{ text: 'Lost' }, { text: 'Hal', stop: 'truncated' }, {}, { text: 'Whole' }];
  const simulator = await simulate({
    script: ({ number }) => answers[number - 1]!,
    fault: ({ number }) => (number === 1 ? 'stream_error' : undefined),
  });
  for (const _ of answers) await ask(simulator, 'anthropic', 'TASK:a', { stream: true });
  expect(simulator.ledger()).toMatchObject({
    served: 3,
    faulted: 1,
    paidTwice: 0,
    restartedTasks: 0,
    finishedTasks: 1,
  });
});

test('of two calls that race for one turn, the later to end is the repeat', async () => {
  let finishFirst!: (answer: Answer) => void;
  const slow = new Promise<Answer>((resolve) => (finishFirst = resolve));
  const simulator = await simulate({ script: ({ number }) => (number === 1 ? slow : { text: 'Done' }) });
  const first = await post(simulator, 'anthropic', [user('TASK:a')], { stream: true });
  await ask(simulator, 'anthropic', 'TASK:a');
  finishFirst({ text: 'Done' });
  await first.text();
  expect(repeats(simulator)).toEqual([true, false]);
  expect(simulator.ledger().peakInFlight).toBe(2);
});

test('the floor is what the tightest limit needs for the useful calls, beyond its burst', async () => {
  const simulator = await simulate({
    limits: { requests: 600, input_tokens: 6000, burstSeconds: 1 },
    countTokens: () => 100,
    outputTokens: 7,
  });
  expect(simulator.ledger()).toMatchObject({ seconds: 0, floorSeconds: 0 });
  for (const task of ['a', 'b', 'b', 'c']) {
    await ask(simulator, 'anthropic', `TASK:${task}`);
    simulator.advance(2000);
  }
  await ask(simulator, 'anthropic', 'TASK:d');
  await ask(simulator, 'anthropic', 'TASK:e');

  expect(simulator.ledger()).toEqual({
    served: 5,
    throttled: 1,
    rejected: 0,
    faulted: 0,
    paidTwice: 1,
    restartedTasks: 1,
    finishedTasks: 4,
    tokens: { input_tokens: 500, cache_read_tokens: 0, cache_write_tokens: 0, output_tokens: 35 },
    peakInFlight: 1,
    seconds: 8,
    floorSeconds: 3,
  });
});
