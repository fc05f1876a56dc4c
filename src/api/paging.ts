import { z } from 'zod';
import type { Page, PageRequest } from '../store/pages.ts';

const MAX_LIMIT = 1000;
export const INVALID_CURSOR = 'Pass the `next_cursor` of the previous page, unchanged';

const encode = (position: number): string => Buffer.from(`at:${position}`).toString('base64url');
const decode = (cursor: string): number =>
  Number(/^at:(\d{1,15})$/.exec(Buffer.from(cursor, 'base64url').toString())?.[1]);

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_LIMIT).optional(),
  cursor: z
    .string()
    .refine((cursor) => !Number.isNaN(decode(cursor)), INVALID_CURSOR)
    .optional(),
});

export const orderedPageQuery = pageQuery.extend({
  order: z.enum(['oldest', 'newest']).optional().describe('Which items come first. Default: `oldest`'),
});

export const pageOf = <Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next_cursor: z.ZodNullable<z.ZodString> }> =>
  z.object({ items: z.array(item), next_cursor: z.string().nullable() });

export const pageRequest = (
  { limit, cursor, order }: z.infer<typeof orderedPageQuery>,
  defaultLimit = 100,
): PageRequest => ({
  limit: limit ?? defaultLimit,
  after: cursor === undefined ? undefined : decode(cursor),
  newestFirst: order === 'newest',
});

export const pageBody = <Item>({ items, next }: Page<Item>): { items: Item[]; next_cursor: string | null } => ({
  items,
  next_cursor: next === undefined ? null : encode(next),
});
