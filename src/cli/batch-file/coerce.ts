import { parseCell } from './csv-cell.ts';
import { readNumber } from './numbers.ts';
import { ParseError } from './parse-error.ts';
import { ANY_SCHEMA, findField, JOB_SCHEMA, type JsonSchema, variantOfType } from './schema.ts';
import type { Mapping, Scalar, SourceNode } from './source-node.ts';

/** The line of a value, and the lines of its children by field name or index. */
export interface LineMap {
  line: number;
  parts?: Map<string, LineMap>;
}

export interface Coerced extends LineMap {
  value: unknown;
}

/** Group 1 matches the words for true. */
const BOOLEAN = /^(?:(true|yes|y|on|1)|false|no|n|off|0)$/i;

/** The schema of a value that is taken as its file format reads it, with no change to any name or value in it. */
const VERBATIM_SCHEMA: JsonSchema = {};

/**
 * Converts a syntax tree to the types that the API's schema expects: canonical field names, strings exactly as typed,
 * and numbers and lists parsed from text. A value that does not fit is left unchanged, for validation to report.
 */
export function coerce(node: SourceNode, schema: JsonSchema, field = ''): Coerced {
  if (schema === VERBATIM_SCHEMA) return keepVerbatim(node);
  const { line } = node;
  const list = variantOfType(schema, 'array');
  const fields = variantOfType(schema, 'object');

  const boolean = node.kind === 'scalar' && variantOfType(schema, 'boolean') && BOOLEAN.exec(node.text);
  if (boolean) return { line, value: boolean[1] !== undefined };
  if (node.kind === 'scalar' && node.delimiter !== undefined && (list || fields)) {
    return coerce(parseCell(node, schema), schema, field);
  }
  if (node.kind !== 'scalar' && !list && !fields && variantOfType(schema, 'string')) {
    const found = node.kind === 'list' ? 'a list' : 'a mapping';
    throw new ParseError(line, `${field}: This value is ${found}, but must be text. Put the text in quotes`);
  }
  if (node.kind === 'list') {
    const present = list ? node.items.filter((item) => !isNull(item)) : node.items;
    return coerceList(line, present, list?.items ?? ANY_SCHEMA, field);
  }
  if (node.kind === 'mapping' && (fields || !list)) return coerceMapping(node, fields ?? ANY_SCHEMA);
  // One item may stand for a list of one.
  if ((list && !variantOfType(schema, 'string')) || node.kind === 'mapping')
    return coerce({ kind: 'list', line, items: [node] }, schema, field);
  // A job may be just its prompt.
  if (schema === JOB_SCHEMA && typeof node.value === 'string') return { line, value: { prompt: node.text } };
  return { line, value: coerceScalar(node, schema, field) };
}

const isNull = (node: SourceNode): boolean => node.kind === 'scalar' && node.value === null;

function keepVerbatim(source: SourceNode): Coerced {
  const node = source.kind === 'scalar' && source.delimiter !== undefined ? parseCell(source, ANY_SCHEMA) : source;
  if (node.kind === 'mapping') return coerceMapping(node, { additionalProperties: VERBATIM_SCHEMA });
  return node.kind === 'list'
    ? coerceList(node.line, node.items, VERBATIM_SCHEMA)
    : { line: node.line, value: node.value };
}

function coerceList(line: number, nodes: SourceNode[], itemSchema: JsonSchema, field?: string): Coerced {
  const items = nodes.map((item) => coerce(item, itemSchema, field));
  return {
    line,
    value: items.map(({ value }) => value),
    parts: new Map(items.map((item, index) => [`${index}`, item])),
  };
}

function coerceMapping({ line, entries }: Mapping, schema: JsonSchema): Coerced {
  const { properties, additionalProperties } = schema;
  const additional = typeof additionalProperties === 'object' ? additionalProperties : ANY_SCHEMA;
  const seen = new Map<string, number>();
  const parts = new Map<string, Coerced>();

  for (const entry of entries) {
    const known = findField(schema, entry.name);
    const name = known ?? entry.name;
    const firstLine = seen.get(name);
    if (firstLine !== undefined && entry.isMerged) continue;
    if (firstLine !== undefined)
      throw new ParseError(entry.line, `"${name}" was already given on line ${firstLine}. Keep one of the two`);
    seen.set(name, entry.line);
    if (known && isNull(entry.value)) continue;
    const valueSchema = known === 'output_schema' ? VERBATIM_SCHEMA : (known && properties?.[known]) || additional;
    parts.set(name, { ...coerce(entry.value, valueSchema, name), line: entry.line });
  }
  return { line, parts, value: Object.fromEntries([...parts].map(([name, { value }]) => [name, value])) };
}

function coerceScalar(scalar: Scalar, schema: JsonSchema, field: string): unknown {
  const { text, value } = scalar;
  const string = variantOfType(schema, 'string');
  if (string) return string.format === 'date-time' ? asRfc3339(text) : text;

  const number = variantOfType(schema, 'integer', 'number');
  if (number) return readNumber(scalar, field, number.type === 'integer');

  const wouldChange = typeof value === 'number' && (/^0\d/.test(text) || !(Math.abs(value) <= Number.MAX_SAFE_INTEGER));
  return wouldChange ? text : value;
}

/** Normalizes only the notation. A time with no UTC offset is left unchanged, so that validation rejects it. */
function asRfc3339(text: string): string {
  const parts = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:[\d.]+)? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)$/i.exec(text.trim());
  if (!parts) return text;
  const [, date, time, seconds = ':00', hours, minutes = '00'] = parts;
  return `${date}T${time}${seconds}${hours ? `${hours}:${minutes}` : 'Z'}`;
}
