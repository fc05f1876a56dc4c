import {
  isAlias,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParsedNode,
  parseAllDocuments,
  type YAMLError,
} from 'yaml';
import { LIMITS } from '../../jobs/limits.ts';
import { MAX_YAML_TOKENS, tooLargeError } from './limits.ts';
import { excerpt, MAX_DEPTH, ParseError, tooDeepError, type Warn } from './parse-error.ts';
import { rejectSplitQuotation, withoutCurlyQuotes } from './quotes.ts';
import type { Entry, Scalar, SourceNode } from './source-node.ts';

/** The estimated JSON size of one value, excluding its text. */
const BYTES_PER_VALUE = 64;

const QUOTE_HINT = 'Put the text in quotes';
const UNQUOTED_TEMPLATE = `YAML reads "{{" at the start of a value as a mapping. ${QUOTE_HINT}, as in "{{path}}"`;
const CURLY_QUOTES = 'YAML does not read curly quotes as quotes. Use straight ones';
const HINTS: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that holds ": " in quotes',
  MULTILINE_IMPLICIT_KEY: 'Write each field as `name: value`, with a plain space after the colon',
  BAD_SCALAR_START: QUOTE_HINT,
  BAD_DQ_ESCAPE: 'Put text that has backslashes in single quotes',
  UNEXPECTED_TOKEN: 'Check the indentation, and put text that starts with punctuation in quotes',
};

/** Reads every non-empty YAML document in the text. */
export function readYaml(text: string, warn: Warn, firstLine = 1): SourceNode[] {
  checkTokenCount(text);
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line + firstLine - 1;
  // Duplicate keys are detected later, after their spelling has been normalized.
  const documents = parseAllDocuments(text, { lineCounter, prettyErrors: false, uniqueKeys: false });
  const anchors = new Map<string, { result: SourceNode; bytes: number; height: number }>();
  let bytes = 0;
  let deepest = 0;

  function toParseError({ code, message, pos: [offset] }: YAMLError): ParseError {
    if (code === 'RESOURCE_EXHAUSTION') return tooDeepError(lineAt(offset));
    const line = text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset + 2);
    if (/[:,[-]\s*[“‘„]/.test(line)) return new ParseError(lineAt(offset), CURLY_QUOTES);
    if (/[:,[-]\s*\{\{/.test(line)) return new ParseError(lineAt(offset), UNQUOTED_TEMPLATE);
    // The parser notices a missing quote only where the text runs out.
    const quote = /^Missing closing (["'])quote/.exec(message)?.[1];
    const start = quote ? text.lastIndexOf(quote, offset - 1) : offset;
    return new ParseError(lineAt(start), [message, HINTS[code]].filter(Boolean).join('. '));
  }

  /** Tracks the size and depth of the batch with its aliases expanded, which stops a "billion laughs" file. */
  function checkLimits(line: number, moreBytes: number, depth: number): void {
    bytes += moreBytes;
    deepest = Math.max(deepest, depth);
    if (depth > MAX_DEPTH) throw tooDeepError(line);
    if (bytes > LIMITS.bodyBytes) {
      throw new ParseError(line, 'With its aliases expanded, the batch is too large. Put shared fields in `defaults`');
    }
  }

  function read(node: ParsedNode, depth: number): SourceNode {
    const line = lineAt(node.range[0]);
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor)
        throw new ParseError(
          line,
          `YAML reads *${node.source} as an alias, but no such anchor is defined above it. ${QUOTE_HINT}`,
        );
      checkLimits(line, anchor.bytes, depth + anchor.height);
      return anchor.result;
    }
    // Otherwise `verify: ! grep TODO` would lose its "!", and mean the opposite.
    if (node.tag && !node.tag.startsWith('tag:yaml.org,2002:')) {
      throw new ParseError(line, `YAML reads "${node.tag}" as a tag, and would drop it. ${QUOTE_HINT}`);
    }
    if (isSeq(node) && node.items.some(isPair)) {
      throw new ParseError(line, 'Sluice does not read `!!omap` or `!!pairs`. Write a plain list or mapping');
    }
    const before = { bytes, deepest };
    deepest = depth;
    checkLimits(line, BYTES_PER_VALUE + (isScalar(node) ? node.source.length : 0), depth);
    const result = contentOf(node, line, depth + 1);
    if (node.anchor) anchors.set(node.anchor, { result, bytes: bytes - before.bytes, height: deepest - depth });
    deepest = Math.max(deepest, before.deepest);
    return result;
  }

  function contentOf(node: Exclude<ParsedNode, { resolve: unknown }>, line: number, depth: number): SourceNode {
    if (isSeq(node)) {
      if (node.flow) rejectSplitQuotation(line, node.items.map(plainTextOf));
      return { kind: 'list', line, items: node.items.map((item) => read(item, depth)) };
    }
    if (!isScalar(node)) {
      if (node.flow)
        rejectSplitQuotation(
          line,
          node.items.flatMap(({ key, value }) => [key, value].map(plainTextOf)),
        );
      const entries = node.items.map(({ key, value }) => entryOf(key, value, depth));
      const merged = entries.filter(({ name }) => name === '<<').flatMap(({ value }) => mergedFrom(value));
      return { kind: 'mapping', line, entries: [...entries.filter(({ name }) => name !== '<<'), ...merged] };
    }
    if (node.type === 'PLAIN' && /^[^\s#]/.test(node.comment ?? '')) {
      warn(
        line,
        `YAML reads ${excerpt(`#${node.comment}`)} as a comment. If it is part of the text, put the text in quotes`,
      );
    }
    const isJson = node.value === null || ['number', 'boolean'].includes(typeof node.value);
    const source = node.type === 'PLAIN' ? withoutCurlyQuotes(node.source) : node.source;
    return { kind: 'scalar', line, text: source, value: isJson ? (node.value as Scalar['value']) : source };
  }

  function entryOf(key: ParsedNode, value: ParsedNode | null, depth: number): Entry {
    const name = read(key, depth);
    const { line } = name;
    if (name.kind !== 'scalar') throw new ParseError(line, UNQUOTED_TEMPLATE);
    return {
      name: name.text,
      line,
      value: value ? read(value, depth) : { kind: 'scalar', line, text: '', value: null },
    };
  }

  return documents.flatMap(({ errors: [error], contents }) => {
    if (error) throw toParseError(error);
    return contents === null || (isScalar(contents) && contents.value === null) ? [] : [read(contents, 0)];
  });
}

const plainTextOf = (node: ParsedNode | null): string => (isScalar(node) && node.type === 'PLAIN' ? node.source : '');

function checkTokenCount(text: string): void {
  if (text.length < MAX_YAML_TOKENS / 2) return;
  let count = 0;
  for (const _ of new Lexer().lex(text)) {
    if (++count > MAX_YAML_TOKENS)
      throw tooLargeError(MAX_YAML_TOKENS, 'tokens of YAML', 'Split it, or write it as JSONL or CSV');
  }
}

function mergedFrom(source: SourceNode): Entry[] {
  if (source.kind === 'scalar')
    throw new ParseError(source.line, 'Follow "<<" with an alias of a mapping, as in <<: *shared');
  if (source.kind === 'list') return source.items.flatMap(mergedFrom);
  return source.entries.map((entry) => ({ ...entry, isMerged: true }));
}
