import type { Range, Source } from '../source.ts';
import { conditionOf, openingLine } from './control-flow.ts';
import type { Frameworks } from './frameworks.ts';
import { isTautology } from './tautology.ts';
import { type Word, wordsIn } from './words.ts';

/** An assertion, or one case of a parameterised test. */
export interface Check {
  at: number;
  words: Word[];
  /** How many checks it stands for: more than one if it calls a helper that has several. */
  count: number;
  /** The function that it is in, if that is not a test. */
  helper?: string;
}

const DECLARED = /(?<=\b(?:function|def|fun|func|fn|void) )/y;

/** A failure checks the condition that leads to it, or that a `try` block throws. Any other `throw` is a stub's. */
function wordsOfFailure(source: Source, at: number): Word[] | undefined {
  const condition = conditionOf(source, at);
  if (condition) return wordsIn(source, condition);
  const expectsError = /\btry$/.test(source.codeIn(openingLine(source, at)));
  return expectsError || !source.match(/throw|raise|panic|unreachable/y, at) ? [] : undefined;
}

/** The assertions of a file that can fail, in order. */
export function findAssertions(source: Source, { failure, assertion, setupCheck }: Frameworks): Check[] {
  const pattern = new RegExp(`(${failure.source})|${assertion.source}`, 'gm');
  const matches = [...source.code.matchAll(pattern)].filter(({ index }) => !source.match(DECLARED, index));
  let previousEnd = 0;
  return matches.flatMap(({ 0: name, 1: isFailure, index: at }, position) => {
    const keyword = { start: at, end: at + name.length };
    const statement = {
      start: source.statementStart(at, previousEnd),
      end: source.statementEnd(keyword.end, matches[position + 1]?.index),
    };
    previousEnd = statement.end;
    if (!isFailure && isTautology(source, statement, keyword)) return [];
    if (setupCheck?.test(source.code.slice(Math.max(0, at - 200), Math.min(statement.end, at + 200)))) return [];
    const words = isFailure ? wordsOfFailure(source, at) : wordsIn(source, statement);
    return words ? { at, words, count: 1 } : [];
  });
}

/** The calls of helpers. `helpers` has the number of assertions in each. */
export function findHelperCalls(source: Source, helpers: Map<string, number>): Check[] {
  const calls = [...source.code.matchAll(/\b\w+(?=\()/g)].filter(
    ({ 0: name, index }) => helpers.has(name) && !source.match(DECLARED, index),
  );
  return calls.map(({ 0: name, index: at }, position) => ({
    at,
    words: wordsIn(source, { start: at, end: source.statementEnd(at, calls[position + 1]?.index) }),
    count: helpers.get(name) ?? 1,
  }));
}

/** The cases of parameterised tests. A list inside a case is part of that case. */
export function findCases(source: Source, { testCase, caseList }: Frameworks): Check[] {
  const outermost = (pattern?: RegExp): Range[] => {
    const brackets: Range[] = [];
    for (const { 0: name, index } of pattern ? source.code.matchAll(pattern) : []) {
      const start = index + name.length;
      if (start >= (brackets.at(-1)?.end ?? 0)) brackets.push({ start, end: source.after(start) });
    }
    return brackets;
  };
  const cases = [...outermost(testCase), ...outermost(caseList).flatMap(({ start }) => source.items(start))];
  return cases.map((range) => ({ at: range.start, words: wordsIn(source, range), count: 1 }));
}
