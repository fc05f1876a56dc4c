import { randomUUID } from 'node:crypto';
import { counted } from '../../../client/format.ts';
import type { Receiver } from '../../../config/receivers.ts';
import type { Setup } from '../../../config/setup.ts';
import type { ReceiverStatus } from '../../../jobs/notifications.ts';
import type { Message } from '../../../notify/message.ts';
import { Sender } from '../../../notify/sender.ts';
import { readReceiverStatus } from '../../../store/notifications.ts';
import { type Finding, fail, ok, warn } from './finding.ts';
import { withRedis } from './redis.ts';

const HOW_TO_TEST = '`sluice doctor --notify` sends a test message.';

/** Checks a receiver's settings and its deliveries so far. It sends a message only if `sendsTest` is set. */
export async function checkReceiver(setup: Setup, receiver: Receiver, sendsTest: boolean): Promise<Finding[]> {
  const sender = new Sender(receiver, setup.environment.variables);
  try {
    // The check of Redis reports it if Redis is not there.
    const status = await withRedis(setup.environment, (redis) => readReceiverStatus(redis, receiver.name)).catch(
      () => undefined,
    );
    const failing = status ? describeFailure(status) : [];
    if (sendsTest) return [await sendTest(sender), ...failing];
    const last = status?.last_delivered_at;
    const history = last ? `Its last message arrived at ${last}.` : 'Its settings are valid.';
    return failing.length > 0 ? failing : [ok(`${history} ${HOW_TO_TEST}`)];
  } finally {
    await sender.close();
  }
}

function describeFailure({ failure, pending }: ReceiverStatus): Finding[] {
  if (!failure) return [];
  const waiting = `It has ${counted(pending, 'event')} waiting. Restart Sluice after you change its URL or secret.`;
  return [warn(`Its messages have failed since ${failure.since}. ${failure.message}`, `${waiting} ${HOW_TO_TEST}`)];
}

async function sendTest(sender: Sender): Promise<Finding> {
  const message: Message = {
    id: `msg_${randomUUID()}`,
    event: { type: 'test', at: new Date().toISOString(), job_id: null, batch_id: null, data: {} },
    title: 'This is a test message',
    text: 'Notifications from Sluice will arrive here. There is nothing to do.',
    needs_action: false,
  };
  const failure = await sender.send(message);
  return failure
    ? fail(`The test message failed. ${failure.error}`, 'Check its URL, its secret and its format.')
    : ok('It took a test message.');
}
