/** Whether a statement runs always, under a condition or never. */
import type { Range, Source } from '../source.ts';

export const BARE_RETURN =
  /\breturn(?:@\w+| (?:None|undefined|null|[tT]rue|Ok\(\(\)\)|done\(\)|Task\.CompletedTask|Promise\.resolve\(\)))?(?=[ \t\r]*(?:[;}]|$))/gm;
const NEVER_TRUE = /\b(?:if|while) ?\(? ?(?:false|False|0)(?: ?\)?\s{0,40}(?=[{:])| &&[^{|\n]{1,200}(?=\{))/g;
/** Kotlin's `runCatching` as a statement. It drops failures unless a call on its result follows. */
const RUN_CATCHING = /\brunCatching (?<=^[ \t]{0,80}runCatching )(?=\{)/gm;
const ALWAYS_RETURNS = /\bif ?\(? ?[tT]rue ?\)?[\s:{]{0,80}return\b/g;
/** A handler that catches failed assertions and does nothing with them. */
const EMPTY_HANDLER =
  /\s{0,200}(?:catch ?(?:\((?:\w{1,20}: )?(?:[a-z_]\w{0,20}|Throwable|AssertionError|Exception)(?: \w{1,20})?\))?\s{0,80}\{\s{0,400}\}|except(?: (?:AssertionError|(?:Base)?Exception))?(?: as \w{1,20})?:\s{0,200}pass\b)/y;

/** The last line with code on it before `at`, up to `at`. */
function lineBefore(source: Source, at: number): Range {
  const from = Math.max(0, at - 200);
  const code = source.code.slice(from, Math.max(0, at)).trimEnd();
  return { start: from + code.lastIndexOf('\n') + 1, end: from + code.length };
}

/** The line that opens the block around `at`. */
export const openingLine = (source: Source, at: number): Range => lineBefore(source, source.parent(at));

/** The condition that the statement at `at` is the body of, if it has no block of its own. */
function inlineCondition(source: Source, at: number): Range | undefined {
  const line = lineBefore(source, at);
  const start = Math.max(line.start, source.parent(at) + 1);
  const code = source.code.slice(start, line.end);
  return /\b(?:if|else)\b|\?:$|[-=]>$/.test(code) && /(?:[):>]|\belse)$/.test(code)
    ? { start, end: line.end }
    : undefined;
}

/** The condition under which the statement at `at` runs, if its own block has one. */
export function conditionOf(source: Source, at: number): Range | undefined {
  const line = openingLine(source, at);
  const branches = /\b(?:if|elif|else|except|catch|switch|select|when|match|case)\b|Err\(.*=>$/;
  return inlineCondition(source, at) ?? (branches.test(source.codeIn(line)) ? line : undefined);
}

/** The ranges in which no assertion can fail: they never run, or their failures are caught and dropped. */
export function findDeadCode(source: Source): Range[] {
  const ranges: Range[] = [];
  const restOfBlock = (at: number): void => {
    if (source.parent(at) >= 0) ranges.push({ start: at, end: source.after(source.parent(at)) });
  };
  for (const { 0: condition, index } of source.code.matchAll(NEVER_TRUE)) {
    ranges.push({ start: index, end: source.after(index + condition.length) });
  }
  for (const { 0: keyword, index } of source.code.matchAll(/\btry\s{0,80}(?=[{:])/g)) {
    const end = source.after(index + keyword.length);
    if (source.match(EMPTY_HANDLER, end)) ranges.push({ start: index, end });
  }
  for (const { 0: call, index } of source.code.matchAll(RUN_CATCHING)) {
    const end = source.after(index + call.length);
    if (!source.match(/\s{0,200}\./y, end)) ranges.push({ start: index, end });
  }
  for (const { index } of source.code.matchAll(ALWAYS_RETURNS)) restOfBlock(index);
  for (const { index } of source.code.matchAll(BARE_RETURN)) {
    const inSwitch = /\b(?:switch|select)\b/.test(source.codeIn(openingLine(source, index)));
    if (!inSwitch && !inlineCondition(source, index)) restOfBlock(index);
  }
  return ranges;
}
