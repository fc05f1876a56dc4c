import { checkValueCount } from './limits.ts';
import { withoutQuotes } from './quotes.ts';
import { type JsonSchema, variantOfType } from './schema.ts';
import { type Scalar, type SourceNode, textNode } from './source-node.ts';
import { readYaml } from './yaml.ts';

/** A run of anything but separators. A comma between braces is part of a glob, as in `*.{ts,tsx}`. */
const ITEM = /(?:\{[^{}]*\}|\([^()]*\)|[^,;|\n，；、])+/g;
/** Matches a JSON or YAML list or mapping, such as `{"a": "b"}`, but not a glob such as `{a,b}`. */
const STRUCTURED = /^(\[.*\]|\{\s*\}|\{[^:]*:.*\})$/s;

/** Parses a CSV cell in a column that takes a list or a mapping. */
export function parseCell(cell: Scalar, schema: JsonSchema): SourceNode {
  const { text, line } = cell;
  if (STRUCTURED.test(text)) return readYaml(text, () => {}, line)[0] ?? cell;
  if (!variantOfType(schema, 'array')) return textNode(line, text);
  const items: SourceNode[] = [];
  for (const [item] of text.matchAll(ITEM)) {
    if (item.trim()) checkValueCount(items.push(textNode(line, withoutQuotes(item.trim()))));
  }
  return { kind: 'list', line, items };
}
