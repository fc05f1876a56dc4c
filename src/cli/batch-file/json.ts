import { printParseErrorCode, visit } from 'jsonc-parser';
import { checkValueCount } from './limits.ts';
import { excerpt, MAX_DEPTH, ParseError, tooDeepError } from './parse-error.ts';
import type { List, Mapping, Scalar, SourceNode } from './source-node.ts';

type ErrorName = ReturnType<typeof printParseErrorCode>;

/** Ends at the first unescaped quote, or with its line. The usual `(\\.|[^"])*` overflows the stack on long prompts. */
const STRING = /"[^\n]*?(?<!\\)(?:\\\\)*"|"[^\n]*/;
const BLOCK_COMMENT = /\/\*[\s\S]*?(?:\*\/|$)/;
/** Matches line comments and unusual white space. Group 1 skips over the tokens in which those are only text. */
const IGNORED = new RegExp(String.raw`(${STRING.source}|${BLOCK_COMMENT.source})|(?:#|//).*|[^\S \t\n]`, 'g');

const BAD_ESCAPE = 'This string is not valid JSON. Write a backslash as \\\\ and a tab as \\t';
const MESSAGES: Partial<Record<ErrorName, string>> = {
  UnexpectedEndOfString: 'This string has no closing quote on its line. Write a line break as \\n',
  UnexpectedEndOfComment: 'This "/*" is never closed. Add its "*/"',
  InvalidEscapeCharacter: BAD_ESCAPE,
  InvalidUnicode: BAD_ESCAPE,
  InvalidCharacter: BAD_ESCAPE,
};
const EXPECTED: Partial<Record<ErrorName, string>> = {
  InvalidSymbol: 'JSON, with field names and text in straight double quotes',
  PropertyNameExpected: 'a field name in straight double quotes',
  ColonExpected: 'a colon',
  CommaExpected: 'a comma or a closing bracket',
};

/**
 * Reads all the top-level values in the text. Comments and trailing commas are allowed.
 * `JSON.parse` is not enough: it reports no lines, hides duplicate fields and rounds long numbers.
 */
export function readJson(text: string, firstLine = 1, count = { values: 0 }): SourceNode[] {
  const document: List = { kind: 'list', line: firstLine, items: [] };
  // jsonc-parser knows neither `#` comments nor white space such as the no-break space, so blank them out.
  let rest: Remainder | undefined = { text: text.replace(IGNORED, (_, kept?: string) => kept ?? ' '), line: firstLine };
  while (rest) rest = readValue(rest, document, count);
  return document.items;
}

/** Parses each line separately, so that the error for a truncated line names that line and not the next. */
export function readJsonLines(text: string): SourceNode[] {
  const isMultiline = /^\s*(\[|\{\s*\n)/.test(text);
  const count = { values: 0 };
  return isMultiline ? readJson(text) : text.split('\n').flatMap((line, index) => readJson(line, index + 1, count));
}

/** Text that is still to be read, and the line on which it starts. */
interface Remainder {
  text: string;
  line: number;
}

/** Appends the first value in the text to `document`, and returns any text that follows it. */
function readValue(
  { text, line: firstLine }: Remainder,
  document: List,
  count: { values: number },
): Remainder | undefined {
  const open: (List | Mapping)[] = [];
  let field = { name: '', line: firstLine };
  let rest: Remainder | undefined;

  function add(node: SourceNode): void {
    if (open.length > MAX_DEPTH) throw tooDeepError(node.line);
    checkValueCount(++count.values);
    const parent = open.at(-1) ?? document;
    if (parent.kind === 'list') parent.items.push(node);
    else parent.entries.push({ ...field, value: node });
    if (node.kind !== 'scalar') open.push(node);
  }

  function checkForTruncation(offset: number): void {
    const node = open.at(-1);
    if (!node || offset < text.length) return;
    const [opener, closer] = node.kind === 'list' ? '[]' : '{}';
    throw new ParseError(node.line, `This "${opener}" is never closed. Add its "${closer}"`);
  }

  function close(offset: number): void {
    checkForTruncation(offset);
    open.pop();
  }

  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line) => add({ kind: 'mapping', line: firstLine + line, entries: [] }),
      onArrayBegin: (_offset, _length, line) => add({ kind: 'list', line: firstLine + line, items: [] }),
      onObjectEnd: close,
      onArrayEnd: close,
      onObjectProperty(name, _offset, _length, line) {
        field = { name, line: firstLine + line };
      },
      onLiteralValue(value: Scalar['value'], offset, length, line) {
        const source = typeof value === 'string' ? value : text.slice(offset, offset + length);
        add({ kind: 'scalar', line: firstLine + line, text: source, value });
      },
      onError(code, offset, _length, line) {
        checkForTruncation(offset);
        const name = printParseErrorCode(code);
        if (name !== 'EndOfFileExpected') throw new ParseError(firstLine + line, messageFor(name, text.slice(offset)));
        // Another value follows, perhaps after a comma.
        rest = { text: text.slice(text[offset] === ',' ? offset + 1 : offset), line: firstLine + line };
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return rest;
}

function messageFor(name: ErrorName, rest: string): string {
  const [found = ''] = rest.split('\n', 1);
  return MESSAGES[name] ?? `Expected ${EXPECTED[name] ?? 'a JSON value'}, but found ${excerpt(found)}`;
}
