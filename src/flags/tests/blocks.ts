import type { Range, Source } from '../source.ts';
import type { Frameworks } from './frameworks.ts';

/** A test, a group of tests or another function. It starts at its first annotation. */
export interface Block extends Range {
  kind: 'test' | 'suite' | 'function';
  name: Range;
  /** Where the braces or the indentation of its body open, or -1 if it has neither. */
  body: number;
  /** Where its annotations, name and options end. */
  headerEnd: number;
  /** Whether it is written as a call, such as `it('adds', () => {})`. */
  call?: boolean;
  /** Whether it looks like a test, but has lost the name or the annotation that makes the runner call it. */
  unregistered?: boolean;
}

/** How long a signature, or a body with no braces, may be. What is in brackets or a string counts as one character. */
const MAX_STEPS = 300;
const SUITE = /^(?:class|object|mod) /;
/** JUnit 3 finds tests by their names. */
const JUNIT_3_CLASS = /\bextends \w{0,60}Test/;
const NEWER_JUNIT = /@Test\b|\borg\.junit\./;
/** A Kotest class passes its body to its base class. */
const KOTEST_BODY = /(?<=: \w{1,20}Spec)\(\{/y;

const NO_INPUT = /\((?:self|t \*testing\.T)?\)/y;
const HOOK_OR_HELPER =
  /before|after|set_?up|tear_?down|init|cleanup|dispose|fixture|override|\b(?:assert|check|verify|expect)/i;

const FUNCTION = /async\b|func(?:tion)?\b|fn\b|\(|\w{1,40} =>/y;

const everyMatch = (source: Source, pattern: string): Iterable<RegExpExecArray> =>
  source.code.matchAll(new RegExp(pattern, 'gm'));

/** Finds the body of the declaration whose name ends at `from`. */
function findBody(source: Source, from: number): Pick<Block, 'body' | 'headerEnd' | 'end'> | undefined {
  for (let at = from, steps = 0; at < source.code.length && steps < MAX_STEPS; at = source.after(at), steps++) {
    const char = source.code.charAt(at);
    if (char === '(' && source.match(KOTEST_BODY, at)) return { body: at + 1, headerEnd: at, end: source.after(at) };
    if (!'{}:;)=\n'.includes(char)) continue;
    if (char === '{' || (char === ':' && source.opens(at))) return { body: at, headerEnd: at, end: source.after(at) };
    if (';})'.includes(char) || source.match(/\n\s{0,80}(?:@|(?:fun|class|def|val)\b)/y, at)) return undefined;
    const expression = source.match(/(?<=\)\s{0,40})(?:=>?\s{0,200}(?=[^\s{>])|: (?=assert|self\.|pass))/y, at);
    if (expression) {
      const start = at + expression[0].length;
      return { body: -1, headerEnd: at, end: source.statementEnd(start, source.code.length, MAX_STEPS) };
    }
  }
  return undefined;
}

function findDeclarations(source: Source, { annotation, declaration, testDeclaration }: Frameworks): Block[] {
  const blocks: Block[] = [];
  const junit3 = JUNIT_3_CLASS.test(source.code) && !NEWER_JUNIT.test(source.code);
  let annotations: Range = { start: 0, end: 0 };
  for (const match of everyMatch(source, `(${annotation?.source ?? '(?!)'})|${declaration.source}`)) {
    if (match.index < annotations.end) continue;
    // Only modifiers and a return type may stand between an annotation and what it annotates.
    const gap = source.code.slice(annotations.end, match.index);
    const annotated = annotations.end > 0 && !/[;{}=]|\b(?:va[lr]|import|package)\b/.test(gap);
    const start = annotated ? annotations.start : match.index;
    const end = match.index + match[0].length;
    if (match[1] !== undefined) {
      annotations = { start, end: source.opens(end) ? source.after(end) : end };
      continue;
    }
    annotations = { start: 0, end: 0 };
    const body = findBody(source, end);
    if (!body) continue;
    const name = { start: match[0].endsWith('"') ? match.index + 4 : match.index + match[0].lastIndexOf(' ') + 1, end };
    const isTest =
      testDeclaration?.test(source.code.slice(start, end)) ||
      (junit3 && source.match(/(?<=public void )test/y, name.start));
    blocks.push({ kind: SUITE.test(match[0]) ? 'suite' : isTest ? 'test' : 'function', start, name, ...body });
  }
  return blocks;
}

/** Reads `it('name', () => {})`, `it.each(table)('name', () => {})`, `test("name") {}` or `"name" {}`. */
function readCall(source: Source, kind: Block['kind'], start: number, from: number): Block | undefined {
  let open = from + (source.match(/\s*(?:<[^()]{0,200}>)?/y, from)?.[0].length ?? 0);
  const string = source.match(/" *"/y, open)?.[0];
  const next = string ? open + string.length : source.after(open);
  if (source.code[next] === '(') open = next;
  const [first, ...others] = source.code[open] === '(' ? source.items(open) : [{ start: open, end: next }];
  if (!first) return undefined;

  let end = source.code[open] === '(' ? source.after(open) : next;
  const config = source.match(/\.config(?=\()/y, end);
  if (config) end = source.after(end + config[0].length);
  if (source.match(/ \{/y, end))
    return { kind, start, name: first, body: end + 1, headerEnd: end, end: source.after(end + 1) };

  // Deno takes the name, the options and the function in one object.
  const inObject = source.code[first.start] === '{' && others.length === 0;
  if (source.code[first.start] !== '"' && others.length === 0 && !inObject) return undefined;
  const name = inObject ? { start, end: start } : first;
  const callback = (inObject ? source.items(first.start) : others).find((item) => source.match(FUNCTION, item.start));
  if (!callback) return { kind, start, name, body: -1, headerEnd: (others.at(-1) ?? first).start, end };
  const last = callback.start + source.codeIn(callback).trimEnd().length - 1;
  const body = source.code[last] === '}' ? source.parent(last) : -1;
  return { kind, start, name, body, headerEnd: callback.start, end };
}

function findCalls(source: Source, kind: Block['kind'], pattern?: RegExp): Block[] {
  const blocks: Block[] = [];
  for (const match of pattern ? everyMatch(source, pattern.source) : []) {
    if (kind === 'test' && match.index < (blocks.at(-1)?.end ?? 0)) continue;
    const block = readCall(source, kind, match.index, match.index + match[0].length);
    if (block) blocks.push({ ...block, call: true });
  }
  return blocks;
}

/** A function that nothing in its file mentions, and that takes no input and is no hook, is a test that does not run. */
function markUnregistered(source: Source, blocks: Block[]): Block[] {
  const mentions = new Map<string, number>();
  for (const [word] of source.text.matchAll(/\w+/g)) mentions.set(word, (mentions.get(word) ?? 0) + 1);
  return blocks.map((block) => {
    if (block.kind !== 'function') return block;
    const name = source.text.slice(block.name.start, block.name.end);
    const unregistered =
      (mentions.get(name) ?? 1) === 1 &&
      (name.includes('test_') || source.match(NO_INPUT, block.name.end)) &&
      !HOOK_OR_HELPER.test(source.code.slice(block.start, block.name.end));
    return unregistered ? { ...block, kind: 'test', unregistered: true } : block;
  });
}

/** The blocks of a file, in order. What is declared inside a test is part of that test, and is left out. */
export function findBlocks(source: Source, frameworks: Frameworks, inTestPath: boolean): Block[] {
  const declared = findDeclarations(source, frameworks);
  const blocks = [
    ...(inTestPath && frameworks.testDeclaration ? markUnregistered(source, declared) : declared),
    ...findCalls(source, 'suite', frameworks.suiteCall),
    ...findCalls(source, 'test', frameworks.testCall),
  ];
  let testEnd = 0;
  return blocks
    .toSorted((a, b) => a.start - b.start)
    .filter((block) => {
      if (block.start < testEnd) return false;
      if (block.kind === 'test') testEnd = block.end;
      return true;
    });
}
