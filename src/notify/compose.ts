import { hash } from 'node:crypto';
import { counted } from '../client/format.ts';
import type { SluiceEvent } from '../jobs/job.ts';
import type { Store } from '../store/store.ts';
import type { StoredEvent } from '../store/views/events.ts';
import { describeEvent } from './describe-event.ts';
import type { Description, Message } from './message.ts';

type Reader = Pick<Store, 'batches' | 'jobs'>;

const MAX_TITLES = 5;
/** With this many events, a digest stays under the 20 KB that Standard Webhooks advises. */
const MAX_LISTED_EVENTS = 100;

/** Makes one message of a receiver's events, of which there is at least one. */
export async function compose(receiver: string, queued: StoredEvent[], store: Reader): Promise<Message> {
  const digest = hash('sha256', JSON.stringify([receiver, queued.at(-1)]));
  const id = `msg_${digest.slice(0, 32)}`;
  const events = queued.map(({ event }) => event);
  const [event] = events;
  if (event && events.length === 1) return { id, event, ...(await describe(event, store)) };
  return { id, ...(await composeDigest(events, store)) };
}

async function describe(event: SluiceEvent, { batches, jobs }: Reader): Promise<Description> {
  const batch = event.batch_id === null ? undefined : await batches.get(event.batch_id);
  const job = event.job_id === null ? undefined : await jobs.get(event.job_id);
  return describeEvent({ ...event, batch, job });
}

/** Counts the events by type, and gives the titles of a few. The latest of each type goes first, so a rare type shows. */
async function composeDigest(events: SluiceEvent[], store: Reader): Promise<Omit<Message, 'id'>> {
  const counts: Record<string, number> = {};
  for (const { type } of events) counts[type] = (counts[type] ?? 0) + 1;
  const latestOfEachType = new Map(events.map((event) => [event.type, event])).values();
  const chosen = new Set([...new Set([...latestOfEachType, ...events.toReversed()])].slice(0, MAX_LISTED_EVENTS));
  const inOrder = (some: Set<SluiceEvent>): SluiceEvent[] => events.filter((event) => some.has(event));

  const titled = inOrder(new Set([...chosen].slice(0, Math.max(MAX_TITLES, Object.keys(counts).length))));
  const descriptions = await Promise.all(titled.map((event) => describe(event, store)));
  const more = events.length - titled.length;
  const listed = inOrder(chosen).map(({ type, at, job_id, batch_id }) => ({ type, at, job_id, batch_id }));
  return {
    event: {
      type: 'digest',
      at: events.at(-1)?.at ?? '',
      job_id: null,
      batch_id: null,
      data: { count: events.length, counts, events: listed },
    },
    title: `${counted(events.length, 'event')}: ${Object.entries(counts)
      .map(([type, count]) => `${count} ${type}`)
      .join(', ')}`,
    text: [
      ...descriptions.map(({ title }) => `- ${title}`),
      ...(more > 0 ? [`- and ${more} more`] : []),
      'See where everything stands with: sluice status',
    ].join('\n'),
    needs_action: descriptions.some(({ needs_action }) => needs_action),
  };
}
