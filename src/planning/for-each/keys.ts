import { hash } from 'node:crypto';
import { LIMITS } from '../../jobs/limits.ts';
import { fill, type Group } from './placeholders.ts';

/** A group whose joined names are longer than this is named by its first member. */
const MAX_JOINED_LENGTH = 100;
const DIGEST_LENGTH = 12;

export const keySuffix = (text: string): string => hash('sha256', text).slice(0, DIGEST_LENGTH);

/**
 * Fills a key, or a reference to one. The result depends only on the items, so a batch that is planned again gets the
 * same keys, and a group with other members gets another key.
 */
export function keyOf(template: string | undefined, items: Group): string {
  // The key of a cycle of packages names them all, because released programs refer to it that way.
  const maxJoined = items[0].kind === 'package' ? LIMITS.nameLength : MAX_JOINED_LENGTH;
  function join(values: string[], name = 'path'): string {
    const names = name.startsWith('item.') ? values.map((value) => value.replace(/\p{Cc}/gu, ' ')) : values;
    const joined = names.join('+');
    if (names.length === 1 || joined.length <= maxJoined) return joined;
    return `${names[0]}+${names.length - 1} more#${keySuffix(JSON.stringify(values))}`;
  }
  const key =
    template === undefined
      ? join(items.map(({ path = '', printed }) => printed?.key ?? path))
      : fill(template, items, join);
  if (key.length <= LIMITS.nameLength) return key;
  return `${key.slice(0, LIMITS.nameLength - DIGEST_LENGTH - 1).toWellFormed()}#${keySuffix(key)}`;
}
