import { unpack } from './cell.ts';
import { readNumber } from './numbers.ts';
import { ANYTHING, fieldNamed, formOf, type Shape } from './shape.ts';
import { type Fields, Misread, type Scalar, type Tree } from './tree.ts';

/** The line of a value, and those of its parts by name or position. */
export interface Lines {
  line: number;
  parts?: Map<string, Lines>;
}

export interface Conformed extends Lines {
  value: unknown;
}

/**
 * Reads a tree as the API's `shape` calls for: field names in their one spelling, text as it was typed, and numbers
 * and lists from text. What does not fit is passed on unchanged, for the schema to explain.
 */
export function conform(tree: Tree, shape: Shape, field = ''): Conformed {
  const { line } = tree;
  const list = formOf(shape, 'array');
  const fields = formOf(shape, 'object');

  if (tree.kind === 'scalar' && tree.delimiter !== undefined && (list || fields)) {
    return conform(unpack(tree, shape), shape, field);
  }
  if (tree.kind !== 'scalar' && !list && !fields && formOf(shape, 'string')) {
    const found = tree.kind === 'list' ? 'a list' : 'a set of fields';
    throw new Misread(line, `${field}: This reads as ${found}, but must be text. Put the text in quotes`);
  }
  if (tree.kind === 'list') {
    const given = list ? tree.items.filter((item) => !isNull(item)) : tree.items;
    const items = given.map((item) => conform(item, list?.items ?? ANYTHING, field));
    return { line, value: items.map(({ value }) => value), parts: new Map(items.map((item, at) => [`${at}`, item])) };
  }
  if (tree.kind === 'fields' && (fields || !list)) return conformFields(tree, fields ?? ANYTHING);
  // One item may stand for a list of one.
  if ((list && !formOf(shape, 'string')) || tree.kind === 'fields')
    return conform({ kind: 'list', line, items: [tree] }, shape, field);
  // A job may be just its prompt.
  if (field === 'jobs' && typeof tree.value === 'string') return { line, value: { prompt: tree.text } };
  return { line, value: scalarOf(tree, shape, field) };
}

const isNull = (tree: Tree): boolean => tree.kind === 'scalar' && tree.value === null;

function conformFields({ line, entries }: Fields, shape: Shape): Conformed {
  const { properties, additionalProperties } = shape;
  const otherwise = typeof additionalProperties === 'object' ? additionalProperties : ANYTHING;
  const seen = new Map<string, number>();
  const parts = new Map<string, Conformed>();

  for (const entry of entries) {
    const known = fieldNamed(shape, entry.name);
    const name = known ?? entry.name;
    const twin = seen.get(name);
    if (twin !== undefined && entry.isMerged) continue;
    if (twin !== undefined)
      throw new Misread(entry.line, `"${name}" was already given on line ${twin}. Keep one of the two`);
    seen.set(name, entry.line);
    if (known && isNull(entry.value)) continue;
    parts.set(name, { ...conform(entry.value, (known && properties?.[known]) || otherwise, name), line: entry.line });
  }
  return { line, parts, value: Object.fromEntries([...parts].map(([name, { value }]) => [name, value])) };
}

function scalarOf(scalar: Scalar, shape: Shape, field: string): unknown {
  const { text, value } = scalar;
  const string = formOf(shape, 'string');
  if (string) return string.format === 'date-time' ? asRfc3339(text) : text;

  const number = formOf(shape, 'integer', 'number');
  if (number) return readNumber(scalar, field, number.type === 'integer');
  if (formOf(shape, 'boolean') && /^(true|yes|on)$/i.test(text)) return true;

  const wouldChange = typeof value === 'number' && (/^0\d/.test(text) || !(Math.abs(value) <= Number.MAX_SAFE_INTEGER));
  return wouldChange ? text : value;
}

/** Mends only the spelling. A time with no offset stays as it is, to be refused. */
function asRfc3339(text: string): string {
  const parts = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:[\d.]+)? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)$/i.exec(text.trim());
  if (!parts) return text;
  const [, date, time, seconds = ':00', hours, minutes = '00'] = parts;
  return `${date}T${time}${seconds}${hours ? `${hours}:${minutes}` : 'Z'}`;
}
