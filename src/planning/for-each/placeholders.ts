import { posix } from 'node:path';

export class TemplateError extends Error {}

/** The placeholder values for one file, folder or package. */
export type PathValues = Record<'path' | 'dir' | 'stem', string>;

export const PLACEHOLDER = /\{\{\s*(path|dir|stem)\s*\}\}/g;
export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

export function pathValuesOf(path: string, kind: 'file' | 'folder'): PathValues {
  const { dir, base, name } = posix.parse(path);
  return { path, dir: dir || '.', stem: kind === 'file' ? name : base };
}

/** Replaces the placeholders in one pass, so that a file named `{{stem}}` keeps its name. */
export const fill = (text: string, values: PathValues, escapeValue = (value: string): string => value): string =>
  text.replace(PLACEHOLDER, (_, name: keyof PathValues) => escapeValue(values[name]));
