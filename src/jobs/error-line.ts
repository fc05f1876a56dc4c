// Finds the line of a job's error that says what went wrong. Most errors are the output of a compiler or a test runner.
import { stripVTControlCharacters } from 'node:util';
import { FLAG_KINDS } from './flags.ts';
import { truncate } from './text.ts';

export interface ErrorLine {
  /** The line's position in the message. */
  index: number;
  /** The line, without colours and indentation. */
  text: string;
  /** An error code or an exception's class, if the line has one. */
  code?: string;
  /** The part of the line that describes the error. It is empty if the code says it all. */
  detail: string;
  /** Whether the detail may hold names that are not in quotes. */
  hasBareNames?: boolean;
}

/** Only the start of a longer line is read, which bounds the time that the patterns take. */
const MAX_LINE_LENGTH = 500;

/** Matches how agents/job-command.ts begins the message of a failed command. The command's own text is no evidence. */
const COMMAND_FAILURE = /^[^\n]*?The \w+ command `.*?` (?<ending>exited with|timed out)[^\n]*/s;

/** Test runners print this before their failures. What comes earlier may be the logs of tests that passed. */
const FAILURES_HEADING =
  /^⎯+ (Failed|Unhandled)|^● (?!Console)|<<< (FAILURE|ERROR)!|^=+ (FAILURES|ERRORS) =|^failures:$/;

/** The first pattern that matches any line decides, because a build that does not compile also fails its tests. */
const DIAGNOSTICS: { pattern: RegExp; hasBareNames?: true; isOnNextLine?: true }[] = [
  // The list of a job's rejected flags
  { pattern: new RegExp(`^(?<code>${FLAG_KINDS.join('|')}): `) },
  // tsc and C#; rustc
  { pattern: /\berror (?<code>[TC]S\d+):/ },
  { pattern: /^error\[(?<code>E\d+)\]:/ },
  // javac, Maven, kotlinc, go
  { pattern: /\.(?:java|kt):\d+(?::\d+)?: error: (?<detail>.+)/, hasBareNames: true },
  { pattern: /^\[ERROR\] .*\.java:\[[\d,]+\] (?:error: )?(?<detail>.+)/, hasBareNames: true },
  { pattern: /^e: .*\.kts?:\d+:\d+:? (?<detail>.+)/, hasBareNames: true },
  { pattern: /\.go:\d+:\d+: (?<detail>.+)/, hasBareNames: true },
  // gcc, clang, mypy
  { pattern: /:\d+: (?:fatal )?error: (?<detail>.+)/ },
  // ESLint; Ruff and Flake8
  { pattern: /^\d+:\d+ +error +.+ {2}(?<code>[\w@/-]+)$/ },
  { pattern: /\.py:\d+:\d+: (?<code>[A-Z]+\d+) / },
  // pytest, which names the class of a failed `assert` only for some values
  { pattern: /^E {2,}(?:AssertionError: )?(?<code>assert) / },
  { pattern: /^E {2,}(?<code>[\w.]+(?:Error|Exception))(?:$|: (?<detail>.*))/ },
  { pattern: /^E {2,}(?<detail>(?:Failed:|fixture) .+)/ },
  // Go and Rust panics
  { pattern: /^(?<code>panic): (?:runtime error: )?(?<detail>.+)/ },
  { pattern: /^thread .* panicked at .*:$/, isOnNextLine: true },
  // Jest's matchers, and exceptions in Java, JavaScript and Python. In TAP, a test file's own output is a comment
  {
    pattern:
      /^(?:Error: )?expect\(\w+\.?\w*\(?\)?\)\.(?<matcher>[\w.]+)\(|^(?:Exception in thread ".*" |Uncaught |# )?(?<code>[\w.$]*(?:Error|Exception|Failure))(?: \[\w+\])?(?:$|: (?<detail>.*))/,
  },
  // The message of a failed test in TAP, which `node --test` writes to a pipe
  { pattern: /^error: \|-$/, isOnNextLine: true },
  { pattern: /^error: ['"](?<detail>.+)['"]$/ },
  // go test
  { pattern: /^\S+_test\.go:\d+: (?<detail>.+)/ },
];

/** These lines say that something failed, or where to read more, but not what it was. */
const BOILERPLATE =
  /^(\[\w+\] )?(FAIL|FAILED|BUILD FAIL\w+.*|COMPILATION ERROR.*|(Found )?\d+ \w+\.?|exit status \d+)$|^(npm (ERR!|error) (code|path|command|errno|A complete log|Lifecycle)|make(\[\d+\])?: |> |\[(…|\.\.\.) \d+ )/;
const MENTIONS_FAILURE = /\b(error|fatal|fail(ed|ure)?|not found|no such|cannot|denied|missing|invalid)\b/i;
const IS_HARMLESS = /\b(warn(ing)?|0 (errors?|fail\w*))\b|^(\[INFO\]|[✓✔]|ok\b|PASS)/i;

function findDiagnostic(lines: string[], from: number): ErrorLine | undefined {
  for (const { pattern, hasBareNames, isOnNextLine } of DIAGNOSTICS) {
    const index = lines.findIndex((line, at) => at >= from && pattern.test(line));
    if (index < 0) continue;
    if (isOnNextLine) return wholeLine(lines, Math.min(index + 1, lines.length - 1));
    const text = lines[index] ?? '';
    const { matcher, code = matcher, detail = '' } = pattern.exec(text)?.groups ?? {};
    return { index, text, code, detail, hasBareNames };
  }
  return undefined;
}

const wholeLine = (lines: string[], index: number): ErrorLine => ({
  index,
  text: lines[index] ?? '',
  detail: lines[index] ?? '',
});

export function findErrorLine(message: string): ErrorLine {
  const lines = message.split('\n').map((line) => stripVTControlCharacters(line).trim().slice(0, MAX_LINE_LENGTH));
  const command = COMMAND_FAILURE.exec(message);
  const start = command ? command[0].split('\n').length : 0;
  const ending = command && { index: 0, text: lines[0] ?? '', detail: command.groups?.ending ?? '' };
  if (ending?.detail === 'timed out') return ending;

  const heading = lines.findIndex((line, at) => at >= start && FAILURES_HEADING.test(line));
  const diagnostic = (heading >= 0 && findDiagnostic(lines, heading)) || findDiagnostic(lines, start);
  if (diagnostic) return diagnostic;
  // Sluice's own messages, and those of agents and providers, begin with their point.
  if (!ending) return wholeLine(lines, 0);

  const isContent = (line: string, at: number): boolean =>
    at >= start && /\p{L}/u.test(line) && !BOILERPLATE.test(line);
  const first = lines.findIndex(
    (line, at) => isContent(line, at) && MENTIONS_FAILURE.test(line) && !IS_HARMLESS.test(line),
  );
  const index = first >= 0 ? first : lines.findLastIndex(isContent);
  return index >= 0 ? wholeLine(lines, index) : ending;
}

/** A test runner's heading is at most this many lines before the error. */
const LINES_BEFORE = 4;

/** Shortens an error to about `max` characters, as `truncate` does, but never leaves out the line that explains it. */
export function truncateError(message: string, max: number): string {
  const truncated = truncate(message, max);
  if (truncated === message) return message;
  const { index, text } = findErrorLine(message);
  if (findErrorLine(truncated).text === text) return truncated;

  const lines = message.split('\n');
  const head = (COMMAND_FAILURE.exec(message)?.[0] ?? lines[0] ?? '').split('\n');
  const before = lines.slice(Math.max(head.length, index - LINES_BEFORE), index).join('\n');
  const start = [truncate(head.join('\n'), max / 8), '[… earlier output left out …]', before.slice(-max / 8)].join(
    '\n',
  );
  return `${start}\n${truncate(lines.slice(index).join('\n'), max - start.length)}`.toWellFormed();
}
