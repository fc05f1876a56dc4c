import { posix } from 'node:path';
import { PLACEHOLDER } from '../../jobs/fields/placeholders.ts';

export class TemplateError extends Error {}

/** A file, a folder, a package or a printed line that a selector chose. */
export interface Item {
  kind: 'file' | 'folder' | 'package' | 'record';
  /** A record, which is a JSON line with no `path` field, has no `path`, `dir` or `stem`. */
  path?: string;
  dir?: string;
  stem?: string;
  /** What the selector's command printed. Without it, `{{item.NAME}}` is plain text. */
  printed?: {
    line: number;
    fields: Record<string, unknown>;
    /** Names the item in a default key, if its path does not: it has none, or shares it with another line. */
    key?: string;
  };
}

/** The items of one job. */
export type Group = [Item, ...Item[]];

export function pathValuesOf(path: string, kind: Item['kind']): Item & { path: string } {
  const { dir, base, name } = posix.parse(path);
  return { kind, path, dir: dir || '.', stem: kind === 'file' ? name : base };
}

/** Returns a placeholder's value for one item, or undefined if the placeholder means nothing for this selector. */
export function valueOf(item: Item, name: string): unknown {
  if (name.startsWith('item.')) return item.printed && fieldOf(item.printed, name.slice('item.'.length));
  const value = item[name === 'dir' || name === 'stem' ? name : 'path'];
  if (value !== undefined) return value;
  throw new TemplateError(
    `Line ${item.printed?.line} of the output has no "path" field, which {{${name}}} needs. Print one, or use {{item.NAME}}`,
  );
}

/** A name with dots, such as `span.line`, reaches into nested objects and lists. */
function fieldOf({ line, fields }: NonNullable<Item['printed']>, name: string): unknown {
  const child = (parent: unknown, key: string): unknown =>
    parent instanceof Object && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined;
  const value = Object.hasOwn(fields, name) ? fields[name] : name.split('.').reduce(child, fields);
  if (value !== undefined) return value;
  throw new TemplateError(
    `Line ${line} of the output has no field "${name}" for {{item.${name}}}. Its fields are ${JSON.stringify(Object.keys(fields).slice(0, 20))}`,
  );
}

/** Null is empty, and any other value that is not text is JSON. */
export const textOf = (value: unknown): string =>
  typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value);

/** Returns the distinct values of a placeholder for the items. There are none if the placeholder is plain text. */
export const valuesOf = (items: Item[], name: string): string[] => [
  ...new Set(items.flatMap((item) => [valueOf(item, name)].filter((value) => value !== undefined).map(textOf))),
];

/** Replaces the placeholders in one pass, so that a value such as `{{stem}}` is never filled in itself. */
export const fill = (text: string, items: Item[], join: (values: string[], name: string) => string): string =>
  text.replace(PLACEHOLDER, (placeholder, name: string) => {
    const values = valuesOf(items, name);
    return values.length > 0 ? join(values, name) : placeholder;
  });
