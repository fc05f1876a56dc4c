import { hash } from 'node:crypto';
import type { Edit } from '../workspace/git/trees.ts';

/** A short string that is equal for equal JSON values. */
export const shortDigest = (value: unknown): string => hash('sha256', JSON.stringify(value), 'base64url').slice(0, 16);

/** Identifies a file's path and its new content. */
export const digestOfEdit = ({ path, after }: Edit): string => shortDigest([path, after]);
