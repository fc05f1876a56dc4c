import { z } from 'zod';
import { APIS, type Api, type MessagePart, PART_KINDS } from '../../jobs/conversation.ts';
import { truncate } from '../../jobs/text.ts';
import type { Entry } from '../../jobs/transcript.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { ApiContext, App } from '../context.ts';
import { findJob, idParams as params } from '../lookup.ts';
import { pageOf, pageQuery } from '../paging.ts';

const MAX_PASSAGE_LENGTH = 100_000;

const readableEntrySchema = z.object({
  type: z.enum(['start', 'reply', 'input']),
  model: z.string().nullable().describe('Of a reply'),
  subagent: z.string().nullable().describe('Set if it belongs to a subagent that an agent CLI started by itself'),
  passages: z.array(
    z.object({
      kind: z.enum(PART_KINDS),
      name: z.string().optional().describe('Who says the text, or which tool is called'),
      text: z.string().describe(`Of more than ${MAX_PASSAGE_LENGTH} characters, the middle is left out`),
    }),
  ),
});
export type ReadableEntry = z.infer<typeof readableEntrySchema>;

/** Only a `start` entry names the format of those after it, so a cursor carries that along. */
interface Place {
  api: Api;
  after: number;
}

const encode = ({ api, after }: Place): string => Buffer.from(`${api}:${after}`).toString('base64url');

function decode(cursor: string): Place | undefined {
  const [, name, after] = /^(.+):(\d{1,15})$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  const api = APIS.find((known) => known === name);
  return api && { api, after: Number(after) };
}

const schema = {
  summary: 'Read the transcript as text, the same in every wire format',
  tags: ['jobs'],
  params,
  querystring: pageQuery.extend({
    cursor: z.string().refine(decode, 'Pass the `next_cursor` of the page before, unchanged').optional(),
  }),
  response: { 200: pageOf(readableEntrySchema) },
};

function readable(entry: Entry, api: Api): ReadableEntry {
  const system: MessagePart[] = entry.type === 'start' ? [{ kind: 'text', name: 'system', text: entry.system }] : [];
  return {
    type: entry.type,
    model: entry.type === 'reply' ? entry.model : null,
    subagent: (entry.type !== 'start' && entry.subagent) || null,
    passages: [...system, ...historyOf(api).parts(entry.messages)]
      .filter(({ kind, text }) => kind !== 'text' || text !== '')
      .map((passage) => ({ ...passage, text: truncate(passage.text, MAX_PASSAGE_LENGTH) })),
  };
}

export function conversationRoutes(app: App, { store }: ApiContext): void {
  app.get('/jobs/:id/conversation', { schema }, async ({ params, query: { cursor = '', limit = 100 } }) => {
    const { id } = await findJob(store, params.id);
    let { api, after }: Place = decode(cursor) ?? { api: 'anthropic', after: 0 };
    const { items: entries, next } = await store.jobs.transcript(id, { after, limit });
    const items = entries.map((entry) => {
      if (entry.type === 'start') api = entry.api;
      return readable(entry, api);
    });
    return { items, next_cursor: next === undefined ? null : encode({ api, after: next }) };
  });
}
