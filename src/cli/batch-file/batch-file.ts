import { SetupError } from '../../config/setup-error.ts';
import { type BatchInput, batchInputSchema } from '../../jobs/submission.ts';
import { type ValidationIssue, validate } from '../../jobs/validation.ts';
import { type Coerced, coerce, type LineMap } from './coerce.ts';
import { decode } from './decode.ts';
import { detectFormat, type Format, READERS } from './formats.ts';
import { checkJobCount, checkSize } from './limits.ts';
import { ParseError, type Warn } from './parse-error.ts';
import { BATCH_SCHEMA, findField, JOB_SCHEMA } from './schema.ts';
import type { Mapping, SourceNode } from './source-node.ts';

export interface BatchFile {
  batch: BatchInput;
  warnings: string[];
  /** Formats a validation issue in `batch` as a message that names the file and the line. */
  formatIssue: (issue: ValidationIssue) => string;
}

export interface FileOptions {
  format?: Format;
  encoding?: string;
}

const MAX_ISSUES_SHOWN = 20;

/** Reads a batch from a file's bytes, or throws a `SetupError` with the line and the cause. */
export function readBatchFile(name: string, bytes: Buffer, { format, encoding }: FileOptions = {}): BatchFile {
  const withLocation = (line: number | undefined, message: string): string =>
    `${name}${line ? `, line ${line}` : ''}: ${message.replace(/[^.?]$/, '$&.')}`;
  const warnings: string[] = [];
  const warn: Warn = (line, message) => {
    if (warnings.length < MAX_ISSUES_SHOWN) warnings.push(withLocation(line, message));
    else warnings[MAX_ISSUES_SHOWN] = 'More warnings are not shown.';
  };
  let root: Coerced;
  try {
    checkSize(bytes);
    const text = decode(bytes, encoding);
    const read = READERS[format ?? detectFormat(name, text)];
    root = coerce(toBatchNode(text.trim() ? read(text, warn) : []), BATCH_SCHEMA);
  } catch (error) {
    throw error instanceof ParseError ? new SetupError(withLocation(error.line, error.message)) : error;
  }

  function formatIssue({ path, detail }: ValidationIssue): string {
    const field = path
      .slice(path[0] === 'jobs' ? 2 : 0)
      .filter((part) => !/^\d+$/.test(String(part)))
      .join('.');
    return withLocation(
      lineOf(root, path),
      field && !detail.startsWith('Unknown field') ? `${field}: ${detail}` : detail,
    );
  }

  const { issues } = validate(batchInputSchema, root.value);
  if (issues) throw validationError(issues.map(formatIssue));
  // Returns the input and not the schema's output, so that the JSON pointers in API errors still map to lines.
  return { batch: root.value as BatchInput, warnings, formatIssue };
}

/** Combines formatted validation issues into one error. */
export function validationError(issues: string[]): SetupError {
  const rest = issues.length > MAX_ISSUES_SHOWN ? ['More errors are not shown.'] : [];
  return new SetupError([...issues.slice(0, MAX_ISSUES_SHOWN), ...rest].join('\n'));
}

/** A file holds either one batch or only jobs. Jobs may be in a list or be consecutive top-level values. */
function toBatchNode(values: SourceNode[]): SourceNode {
  const [first, second] = values;
  if (first && !second && isBatch(first)) return first;
  if (second && values.some(isBatch))
    throw new ParseError(second.line, 'A file holds one batch, but more content follows it here. Split the file');

  const scalar = values.find((value) => value.kind === 'scalar');
  if (scalar)
    throw new ParseError(
      scalar.line,
      'This value is neither a batch nor a job. For a prompt on each line, pass --format text',
    );
  const items = values.flatMap((value) => (value.kind === 'list' ? value.items : [value]));
  if (!first || items.length === 0)
    throw new ParseError(undefined, 'There are no jobs in the file. Add at least one prompt');
  checkJobCount(items.length);
  const { line } = first;
  return { kind: 'mapping', line, entries: [{ name: 'jobs', line, value: { kind: 'list', line, items } }] };
}

/** Tells a batch from a job. If no field decides it, guesses from the values, so that a typo gets the right suggestion. */
function isBatch(node: SourceNode): node is Mapping {
  if (node.kind !== 'mapping') return false;
  const names = node.entries.map(({ name }) => name);
  if (names.some((name) => ['jobs', 'for_each'].includes(findField(BATCH_SCHEMA, name) ?? ''))) return true;
  if (names.some((name) => ['prompt', 'key'].includes(findField(JOB_SCHEMA, name) ?? ''))) return false;
  return node.entries.some(({ name, value }) => value.kind !== 'scalar' && !findField(JOB_SCHEMA, name));
}

/** Returns the line of the value at a path. If the file has no such value, returns that of its nearest ancestor. */
function lineOf(lines: LineMap, [first, ...rest]: PropertyKey[]): number {
  const inner = first === undefined ? undefined : lines.parts?.get(String(first));
  return inner ? lineOf(inner, rest) : lines.line;
}
