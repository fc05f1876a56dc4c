import { createHash } from 'node:crypto';
import type { Edit } from '../workspace/git/trees.ts';

/** A short string that is equal for equal JSON values. */
export const digestOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('base64url').slice(0, 16);

/** Identifies a file's path and its new content. */
export const digestOfEdit = ({ path, after }: Edit): string => digestOf([path, after]);
