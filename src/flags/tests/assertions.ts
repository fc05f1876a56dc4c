import type { Range, Source } from '../source.ts';
import type { Frameworks } from './frameworks.ts';
import { type Word, wordsIn } from './words.ts';

export interface Assertion {
  at: number;
  words: Word[];
  /** How many assertions it stands for: more than one if it calls a function that has several. */
  count: number;
}

export const BARE_RETURN =
  /\breturn(?:@\w+| (?:None|undefined|Ok\(\(\)\)|done\(\)|Task\.CompletedTask))?(?=[ \t\r]*(?:[;}]|$))/gm;
const NEVER_TRUE = /\b(?:if|while) ?\(? ?(?:false|False|0) ?\)?\s{0,40}(?=[{:])/g;
/** A handler that catches failed assertions and does nothing with them. */
const EMPTY_HANDLER =
  /\s{0,200}(?:catch ?(?:\((?:\w{1,20}: )?(?:[a-z_]\w{0,20}|Throwable|AssertionError|Exception|any|unknown)(?: \w{1,20})?\))?\s{0,80}\{\s{0,400}\}|except(?: (?:AssertionError|(?:Base)?Exception))?(?: as \w{1,20})?:\s{0,200}pass\b)/y;
const CONSTANT = /^!*(?:true|True|false|False|null|None|nil|-?[\d.]+|"[^"${]*"|'[^'{]*'|)$/;
const ALWAYS_TRUE = /(?:\|\||\bor) ?[tT]rue$|^[tT]rue ?(?:\|\||or\b)/;

/** Marks the code in which no assertion can fail: it never runs, or its failures are caught and dropped. */
export function markDeadCode(source: Source): Uint8Array {
  const ranges: Range[] = [];
  for (const { 0: condition, index } of source.code.matchAll(NEVER_TRUE)) {
    ranges.push({ start: index, end: source.after(index + condition.length) });
  }
  for (const { 0: keyword, index } of source.code.matchAll(/\btry\s{0,80}(?=[{:])/g)) {
    const end = source.after(index + keyword.length);
    if (source.match(EMPTY_HANDLER, end)) ranges.push({ start: index, end });
  }
  for (const { index } of source.code.matchAll(BARE_RETURN)) {
    const block = source.parent(index);
    if (block >= 0 && !isConditional(source, index, block)) ranges.push({ start: index, end: source.after(block) });
  }
  const dead = new Uint8Array(source.code.length);
  let marked = 0;
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    dead.fill(1, Math.max(start, marked), end);
    marked = Math.max(marked, end);
  }
  return dead;
}

/** Whether the statement at `at` is the body of a condition that has no block of its own. */
export function isConditional(source: Source, at: number, block: number): boolean {
  const before = source.code.slice(Math.max(block + 1, at - 200), at).trimEnd();
  const line = before.slice(Math.max(before.lastIndexOf('\n'), before.lastIndexOf(';')) + 1);
  const sameLine = source.code.slice(source.statementStart(at), at).trim() !== '';
  return /(?:[):>]|\belse)$/.test(line) && (sameLine || /^\s*(?:if|else|case|default)\b/.test(line));
}

/** What an assertion compares: its subject, and the arguments of each call in its chain. */
function operands(source: Source, { start, end }: Range, keyword: Range): string[] {
  const text = (range: Range): string => source.text.slice(range.start, range.end).trim();
  const called = source.code[keyword.end] === '(' || source.code[keyword.end] === '.';
  const found = called ? [] : text({ start: keyword.end, end }).split(/, ?["']/, 1);
  for (let at = keyword.end; called && at < end; at = source.after(at)) {
    if (source.code[at] === '(') for (const item of source.items(at, end)) found.push(text(item));
  }
  if (/^\.?should/i.test(text(keyword))) found.unshift(text({ start, end: keyword.start }).replace(/\.$/, ''));
  return found.filter((operand) => operand !== 't' && operand !== '');
}

function cannotFail(source: Source, statement: Range, keyword: Range): boolean {
  const name = source.code.slice(keyword.start, keyword.end);
  if (
    !/^(?:assert(?:_eq|_ne|\.\w+|True|False|That|Equals?|Same|Is\w*|NotNull)?!?|expect|require\.\w+|\.?should\w*)$/i.test(
      name,
    )
  )
    return false;
  const all = operands(source, statement, keyword);
  const [first, second] = all.length === 1 ? (all[0] ?? '').split(/ ?===? ?| is /) : all;
  if (first === undefined) return false;
  const chained = source.code[source.skipSpace(source.after(keyword.end))] === '.';
  if (
    /^(?:expect|assertThat)$/.test(name) &&
    !/[.\w]/.test(source.code[keyword.start - 1] ?? '') &&
    all.length === 1 &&
    !chained
  ) {
    return source.after(keyword.end) === statement.end;
  }
  const negated = /not|_ne/i.test(name) || /\.not\b/.test(source.code.slice(keyword.end, statement.end));
  const onlySubject = source.code[keyword.start - 1] !== '.' || !name.startsWith('expect');
  return (
    (onlySubject && CONSTANT.test(first) && (second === undefined || CONSTANT.test(second))) ||
    all.some((operand) => ALWAYS_TRUE.test(operand)) ||
    (first === second && !negated)
  );
}

/** The condition that leads to the failure at `at`: the start of its own line, or the line that opens its block. */
function conditionOf(source: Source, at: number): Range {
  const start = source.statementStart(at);
  const block = source.parent(at);
  if (block < 0 || /\bif\b/.test(source.code.slice(start, at))) return { start, end: at };
  const line = source.code.slice(Math.max(0, block - 200), block);
  return { start: block - (line.length - line.lastIndexOf('\n') - 1), end: block };
}

/**
 * The assertions of a file that can fail, in order. `helpers` has the number of assertions in each function whose
 * calls also count.
 */
export function findAssertions(
  source: Source,
  frameworks: Frameworks,
  dead: Uint8Array,
  helpers = new Map<string, number>(),
): Assertion[] {
  const pattern = new RegExp(`(${frameworks.failure.source})|(${frameworks.assertion.source})|\\b\\w+(?=\\()`, 'gm');
  const matches = [...source.code.matchAll(pattern)].filter(
    ({ 0: name, 1: failure, 2: assertion, index }) =>
      (failure ?? assertion ?? helpers.get(name)) !== undefined &&
      !source.match(/(?<=\b(?:function|def|fun|func|fn|void) )/y, index),
  );
  const assertions: Assertion[] = [];
  let previousEnd = 0;
  for (const [position, { 0: name, 1: failure, index: at }] of matches.entries()) {
    const keyword = { start: at, end: at + name.length };
    const start = source.statementStart(at, Math.max(previousEnd, at - 200));
    const end = source.statementEnd(failure ? at : keyword.end, matches[position + 1]?.index);
    previousEnd = end;
    if (dead[at] || (!failure && cannotFail(source, { start, end }, keyword))) continue;
    const words = wordsIn(source, failure ? conditionOf(source, at) : { start, end });
    assertions.push({ at, words, count: helpers.get(name) ?? 1 });
  }
  return assertions;
}
