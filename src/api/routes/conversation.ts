import { z } from 'zod';
import { APIS, type Api, type MessagePart, PART_KINDS } from '../../jobs/conversation/conversation.ts';
import type { Entry } from '../../jobs/conversation/transcript.ts';
import { truncate } from '../../jobs/text.ts';
import { historyOf } from '../../providers/dialects/dialects.ts';
import type { ApiContext, App } from '../context.ts';
import { findJob, idParams as params } from '../lookup.ts';
import { INVALID_CURSOR, pageOf, pageQuery } from '../paging.ts';

const MAX_PART_LENGTH = 100_000;

const readableEntrySchema = z.object({
  type: z.enum(['start', 'reply', 'input']),
  model: z.string().nullable().describe('The model that wrote a reply. Null for other entries'),
  subagent: z
    .string()
    .nullable()
    .describe('`reviewer` for the job’s reviewer, or else set for a subagent that an agent CLI started by itself'),
  passages: z.array(
    z.object({
      kind: z.enum(PART_KINDS),
      name: z.string().optional().describe('The author of the text, or the tool that is called'),
      text: z.string().describe(`Text longer than ${MAX_PART_LENGTH} characters has its middle left out`),
    }),
  ),
});
export type ReadableEntry = z.infer<typeof readableEntrySchema>;

/** The cursor includes the wire format, because only a `start` entry names the format of the entries after it. */
interface Cursor {
  api: Api;
  after: number;
}

const encode = ({ api, after }: Cursor): string => Buffer.from(`${api}:${after}`).toString('base64url');

function decode(cursor: string): Cursor | undefined {
  const [, name, after] = /^(.+):(\d{1,15})$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  const api = APIS.find((known) => known === name);
  return api && { api, after: Number(after) };
}

const schema = {
  summary: 'Read a job’s transcript as text, in the same form for every wire format',
  tags: ['jobs'],
  params,
  querystring: pageQuery.extend({
    cursor: z.string().refine(decode, INVALID_CURSOR).optional(),
  }),
  response: { 200: pageOf(readableEntrySchema) },
};

function toReadable(entry: Entry, api: Api): ReadableEntry {
  const system: MessagePart[] = entry.type === 'start' ? [{ kind: 'text', name: 'system', text: entry.system }] : [];
  return {
    type: entry.type,
    model: entry.type === 'reply' ? entry.model : null,
    subagent: entry.subagent ?? null,
    passages: [...system, ...historyOf(api).parts(entry.messages)]
      .filter(({ kind, text }) => kind !== 'text' || text !== '')
      .map((part) => ({ ...part, text: truncate(part.text, MAX_PART_LENGTH) })),
  };
}

export function conversationRoutes(app: App, { store }: ApiContext): void {
  app.get('/jobs/:id/conversation', { schema }, async ({ params, query: { cursor = '', limit = 100 } }) => {
    const { id } = await findJob(store, params.id);
    let { api, after }: Cursor = decode(cursor) ?? { api: 'anthropic', after: 0 };
    const { items: entries, next } = await store.jobs.transcript(id, { after, limit });
    const items = entries.map((entry) => {
      if (entry.type === 'start' && !entry.subagent) api = entry.api;
      return toReadable(entry, entry.api ?? api);
    });
    return { items, next_cursor: next === undefined ? null : encode({ api, after: next }) };
  });
}
