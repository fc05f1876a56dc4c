import { formOf, type Shape } from './shape.ts';
import { type Scalar, type Tree, textAt } from './tree.ts';
import { readYaml } from './yaml.ts';

/** A run of anything but separators. A comma between braces is part of a glob, as in `*.{ts,tsx}`. */
const ITEM = /(?:\{[^{}]*\}|\([^()]*\)|[^,;|\n，；、])+/g;
/** `{a,b}` is a glob, and `{"a": "b"}` is not. */
const STRUCTURED = /^(\[.*\]|\{\s*\}|\{[^:]*:.*\})$/s;

/** What a table's cell holds, in a column that takes more than one value. */
export function unpack(cell: Scalar, shape: Shape): Tree {
  const { text, line } = cell;
  if (STRUCTURED.test(text)) return readYaml(text, () => {}, line)[0] ?? cell;
  if (!formOf(shape, 'array')) return textAt(line, text);
  const items = (text.match(ITEM) ?? []).map((item) => item.trim()).filter(Boolean);
  return { kind: 'list', line, items: items.map((item) => textAt(line, item)) };
}
