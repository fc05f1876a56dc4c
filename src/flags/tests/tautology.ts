/** Recognises an assertion that cannot fail, such as `assert True` or `expect(x).toBe(x)`. */
import { anyOf } from '../languages.ts';
import type { Range, Source } from '../source.ts';

/** A project's own helper, such as `assertParses("1")`, does its work inside. Only these are judged by their operands. */
const STANDARD = anyOf(
  [
    /^(?:prop_)?assert(?:_eq|_ne|True|False|That|Equals?|Same|Is\w*|(?:Not)?Null)?!?$/,
    /^(?:assert|require|t|s|suite)\.(?:\w+\(\)\.)?\w+$/,
    /^expect(?:\.soft)?$|^\.?should(?:Be\w*)?$/,
  ],
  'i',
);
/** These only start a chain, and check nothing until a matcher follows. */
const NEEDS_MATCHER = /^(?:[eE]xpect|assertThat|\.Should)$/;
/** A matcher that is passed as an argument, in Hamcrest, Gomega or NUnit. Its group is the expected value. */
const MATCHER = /^(?:is|equalTo|Equal|Is\.EqualTo)\((.*)\)$|^(?:Is\.|Be)(?:True|False|Null|Nil)(?:\(\))?$/;
const CONSTANT = /^(?:not )?[!(]*(?:true|True|false|False|null|None|nil|-?[\d.]+|"[^"${]*"|'[^'{]*'|)\)*$/;
const EQUALS = / ?[!=]==? ?| is /;
const UNCALLED_MATCHER = /\)\.to[A-Z]\w*$/;
const OR_TRUE = /(?:\|\||\bor) ?[tT]rue$|^[tT]rue ?(?:\|\||or\b)/;

/** What an assertion compares: its subject, and the arguments of each call in its chain. */
function operandsOf(source: Source, { start, end }: Range, keyword: Range): string[] {
  const text = (range: Range): string => source.textIn(range).trim();
  const called = /[(.]/.test(source.code.charAt(keyword.end));
  const operands = called ? [] : text({ start: keyword.end, end }).split(/, ?["']/, 1);
  for (let at = keyword.end; called && at < end; at = source.after(at)) {
    if (source.code[at] === '(') for (const item of source.items(at, end)) operands.push(text(item));
  }
  if (/^\.?should/i.test(text(keyword))) operands.unshift(text({ start, end: keyword.start }).replace(/\.$/, ''));
  return operands
    .map((operand) => operand.replace(MATCHER, '$1'))
    .filter((operand) => operand !== 't' && operand !== '');
}

/** Python's `assert (condition, "message")` tests a tuple, which is always true. */
function isTuple(source: Source, { end }: Range, keyword: Range): boolean {
  const open = source.skipSpace(keyword.end);
  const alone = open > keyword.end && source.code[open] === '(' && source.after(open) === end;
  return alone && source.codeIn(keyword) === 'assert' && source.items(open, end).length === 2;
}

export function isTautology(source: Source, statement: Range, keyword: Range): boolean {
  const name = source.codeIn(keyword);
  // `.expect(200)` is a method of what it checks.
  if (!STANDARD.test(name) || (/^expect$/i.test(name) && source.code[keyword.start - 1] === '.')) return false;
  const operands = operandsOf(source, statement, keyword);
  const [first, second] = operands.length === 1 ? (operands[0] ?? '').split(EQUALS) : operands;
  if (first === undefined) return name === 'expect';

  const lacksMatcher =
    NEEDS_MATCHER.test(name) &&
    source.after(keyword.end) === statement.end &&
    source.items(keyword.end, statement.end).length <= 1;
  const negated = /not|_ne|false/i.test(name) || /\bnot\b|!=/.test(source.codeIn(statement));
  const alwaysFails =
    !negated && first !== second && [first, second].some((part) => /^(?:[fF]alse|0)$/.test(part ?? ''));
  return (
    lacksMatcher ||
    UNCALLED_MATCHER.test(source.codeIn(statement)) ||
    second === 'expect.anything()' ||
    isTuple(source, statement, keyword) ||
    (operands.flatMap((operand) => operand.split(EQUALS)).every((part) => CONSTANT.test(part)) && !alwaysFails) ||
    (first === second && !negated) ||
    operands.some((operand) => OR_TRUE.test(operand))
  );
}
