import { posix } from 'node:path';

export class BadTemplate extends Error {}

/** What the placeholders stand for. */
export type Subject = Record<'path' | 'dir' | 'stem', string>;

export const PLACEHOLDER = /\{\{\s*(path|dir|stem)\s*\}\}/g;
export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

export function subjectOf(path: string, kind: 'file' | 'folder'): Subject {
  const { dir, base, name } = posix.parse(path);
  return { path, dir: dir || '.', stem: kind === 'file' ? name : base };
}

/** In one pass, so that a file called `{{stem}}` stays that. */
export const fill = (text: string, subject: Subject, spell = (value: string): string => value): string =>
  text.replace(PLACEHOLDER, (_, name: keyof Subject) => spell(subject[name]));
