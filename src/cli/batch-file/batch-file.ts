import { SetupError } from '../../config/setup-error.ts';
import { type BatchInput, batchInputSchema } from '../../jobs/submission.ts';
import { type ValidationIssue, validate } from '../../jobs/validation.ts';
import { type Conformed, conform, type Lines } from './conform.ts';
import { decode } from './decode.ts';
import { type Format, formatOf, READERS } from './formats.ts';
import { BATCH, fieldNamed, JOB } from './shape.ts';
import { type Fields, Misread, type Tree } from './tree.ts';

export interface BatchFile {
  batch: BatchInput;
  warnings: string[];
  /** Says where in the file a fault of `batch` is, and what it is. */
  explain: (issue: ValidationIssue) => string;
}

export interface FileOptions {
  format?: Format;
  encoding?: string;
}

const MAX_ISSUES_SHOWN = 20;

/** Reads a batch from a file's bytes, or throws a `SetupError` with the line and the cause. */
export function readBatchFile(name: string, bytes: Buffer, { format, encoding }: FileOptions = {}): BatchFile {
  const at = (line: number | undefined, message: string): string =>
    `${name}${line ? `, line ${line}` : ''}: ${message.replace(/[^.?]$/, '$&.')}`;
  const warnings: string[] = [];
  let root: Conformed;
  try {
    const text = decode(bytes, encoding);
    const read = READERS[format ?? formatOf(name, text)];
    root = conform(batchOf(text.trim() ? read(text, (line, message) => warnings.push(at(line, message))) : []), BATCH);
  } catch (error) {
    throw error instanceof Misread ? new SetupError(at(error.line, error.message)) : error;
  }

  function explain({ path, detail }: ValidationIssue): string {
    const field = path
      .slice(path[0] === 'jobs' ? 2 : 0)
      .filter((part) => !/^\d+$/.test(String(part)))
      .join('.');
    return at(lineOf(root, path), field && !detail.startsWith('Unknown field') ? `${field}: ${detail}` : detail);
  }

  const { issues } = validate(batchInputSchema, root.value);
  if (issues) throw issueList(issues.map(explain));
  // As it was written, and not as the schema returns it, so that the API's pointers lead back to lines.
  return { batch: root.value as BatchInput, warnings, explain };
}

export function issueList(issues: string[]): SetupError {
  const rest = issues.length > MAX_ISSUES_SHOWN ? ['There are more faults after these.'] : [];
  return new SetupError([...issues.slice(0, MAX_ISSUES_SHOWN), ...rest].join('\n'));
}

/** A file holds one batch, or else jobs: in a list, or one after another. */
function batchOf(values: Tree[]): Tree {
  const [first, second] = values;
  if (first && !second && isBatch(first)) return first;
  if (second && values.some(isBatch))
    throw new Misread(second.line, 'A file holds one batch, and it is followed by more here. Split the file');

  const loose = values.find((value) => value.kind === 'scalar');
  if (loose)
    throw new Misread(loose.line, 'This is neither a batch nor a job. For a prompt on each line, pass --format text');
  const items = values.flatMap((value) => (value.kind === 'list' ? value.items : [value]));
  if (!first || items.length === 0) throw new Misread(undefined, 'There are no jobs in it. Add at least one prompt');
  const { line } = first;
  return { kind: 'fields', line, entries: [{ name: 'jobs', line, value: { kind: 'list', line, items } }] };
}

/** Fields with neither jobs nor a prompt are whichever they resemble more, so that a typing error is named rightly. */
function isBatch(tree: Tree): tree is Fields {
  if (tree.kind !== 'fields') return false;
  const names = tree.entries.map(({ name }) => name);
  if (names.some((name) => ['jobs', 'for_each'].includes(fieldNamed(BATCH, name) ?? ''))) return true;
  if (names.some((name) => ['prompt', 'key'].includes(fieldNamed(JOB, name) ?? ''))) return false;
  return tree.entries.some(({ name, value }) => value.kind !== 'scalar' && !fieldNamed(JOB, name));
}

/** The line of the value at `path` or, if the file has none there, of the nearest one around it. */
function lineOf(lines: Lines, [first, ...rest]: PropertyKey[]): number {
  const inner = first === undefined ? undefined : lines.parts?.get(String(first));
  return inner ? lineOf(inner, rest) : lines.line;
}
