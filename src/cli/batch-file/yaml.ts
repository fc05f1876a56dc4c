import {
  isAlias,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseAllDocuments,
  type YAMLError,
} from 'yaml';
import { LIMITS } from '../../jobs/limits.ts';
import { type Entry, excerpt, MAX_DEPTH, Misread, type Scalar, type Tree, tooDeep, type Warn } from './tree.ts';

/** A rough size in JSON for a value, apart from its text. */
const BYTES_A_VALUE = 64;

const QUOTE_IT = 'Put the text in quotes';
const TEMPLATE = `YAML reads "{{" at the start of a value as a mapping. ${QUOTE_IT}, as in "{{path}}"`;
const REMEDIES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that holds ": " in quotes',
  MULTILINE_IMPLICIT_KEY: 'Write each field as `name: value`, with a plain space after the colon',
  BAD_SCALAR_START: QUOTE_IT,
  BAD_DQ_ESCAPE: 'Put text that has backslashes in single quotes',
  UNEXPECTED_TOKEN: 'Check the indentation, and put text that starts with punctuation in quotes',
};

/** Every document in the text that is not empty. */
export function readYaml(text: string, warn: Warn, firstLine = 1): Tree[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line + firstLine - 1;
  // Names are compared later, when their spellings have been folded.
  const documents = parseAllDocuments(text, { lineCounter, prettyErrors: false, uniqueKeys: false });
  const anchors = new Map<string, { tree: Tree; bytes: number; height: number }>();
  let bytes = 0;
  let deepest = 0;

  function explain({ code, message, pos: [offset] }: YAMLError): Misread {
    if (code === 'RESOURCE_EXHAUSTION') return tooDeep(lineAt(offset));
    const line = text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset + 2);
    if (/[:,[-]\s*\{\{/.test(line)) return new Misread(lineAt(offset), TEMPLATE);
    // The parser notices a missing quote only where the text runs out.
    const quote = /^Missing closing (["'])quote/.exec(message)?.[1];
    const start = quote ? text.lastIndexOf(quote, offset - 1) : offset;
    return new Misread(lineAt(start), [message, REMEDIES[code]].filter(Boolean).join('. '));
  }

  function grow(line: number, moreBytes: number, depth: number): void {
    bytes += moreBytes;
    deepest = Math.max(deepest, depth);
    if (depth > MAX_DEPTH) throw tooDeep(line);
    if (bytes > LIMITS.bodyBytes) {
      throw new Misread(line, 'With its aliases written out, the batch is too large. Put shared fields in `defaults`');
    }
  }

  function read(node: ParsedNode, depth: number): Tree {
    const line = lineAt(node.range[0]);
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor)
        throw new Misread(
          line,
          `YAML reads *${node.source} as an alias, but no such anchor ends above it. ${QUOTE_IT}`,
        );
      grow(line, anchor.bytes, depth + anchor.height);
      return anchor.tree;
    }
    // Otherwise `verify: ! grep TODO` would lose its "!", and mean the opposite.
    if (node.tag && !node.tag.startsWith('tag:yaml.org,2002:')) {
      throw new Misread(line, `YAML reads "${node.tag}" as a tag, and would drop it. ${QUOTE_IT}`);
    }
    if (isSeq(node) && node.items.some(isPair)) {
      throw new Misread(line, 'Sluice does not read `!!omap` or `!!pairs`. Write a plain list, or fields');
    }
    const before = { bytes, deepest };
    deepest = depth;
    grow(line, BYTES_A_VALUE + (isScalar(node) ? node.source.length : 0), depth);
    const tree = contentOf(node, line, depth + 1);
    if (node.anchor) anchors.set(node.anchor, { tree, bytes: bytes - before.bytes, height: deepest - depth });
    deepest = Math.max(deepest, before.deepest);
    return tree;
  }

  function contentOf(node: Exclude<ParsedNode, { resolve: unknown }>, line: number, depth: number): Tree {
    if (isSeq(node)) return { kind: 'list', line, items: node.items.map((item) => read(item, depth)) };
    if (!isScalar(node)) {
      const entries = node.items.map(({ key, value }) => entryOf(key, value, depth));
      const merged = entries.filter(({ name }) => name === '<<').flatMap(({ value }) => mergedFrom(value));
      return { kind: 'fields', line, entries: [...entries.filter(({ name }) => name !== '<<'), ...merged] };
    }
    if (node.type === 'PLAIN' && /^[^\s#]/.test(node.comment ?? '')) {
      warn(
        line,
        `YAML reads ${excerpt(`#${node.comment}`)} as a comment. If it is part of the text, put the text in quotes`,
      );
    }
    const isJson = node.value === null || ['number', 'boolean'].includes(typeof node.value);
    return { kind: 'scalar', line, text: node.source, value: isJson ? (node.value as Scalar['value']) : node.source };
  }

  function entryOf(key: ParsedNode, value: ParsedNode | null, depth: number): Entry {
    const name = read(key, depth);
    const { line } = name;
    if (name.kind !== 'scalar') throw new Misread(line, TEMPLATE);
    return {
      name: name.text,
      line,
      value: value ? read(value, depth) : { kind: 'scalar', line, text: '', value: null },
    };
  }

  return documents.flatMap(({ errors: [error], contents }) => {
    if (error) throw explain(error);
    return contents === null || (isScalar(contents) && contents.value === null) ? [] : [read(contents, 0)];
  });
}

function mergedFrom(source: Tree): Entry[] {
  if (source.kind === 'scalar')
    throw new Misread(source.line, 'Follow "<<" with an alias of fields, as in <<: *shared');
  if (source.kind === 'list') return source.items.flatMap(mergedFrom);
  return source.entries.map((entry) => ({ ...entry, isMerged: true }));
}
