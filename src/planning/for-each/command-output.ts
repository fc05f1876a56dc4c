import { posix } from 'node:path';
import { isDeeperThan, LIMITS } from '../../jobs/limits.ts';
import type { CommandOutput } from '../../jobs/selector-command.ts';
import { messageOf } from '../../jobs/text.ts';
import { keySuffix } from './keys.ts';
import { type Item, pathValuesOf, TemplateError } from './placeholders.ts';
import { foldersIn } from './select.ts';
import { sampleOf, type Warn } from './warnings.ts';

/** Matches a line that is meant as JSON, even if it is malformed, but not a name such as `{a,b}.txt` or `[id].tsx`. */
const JSON_LINE = /^\s*(\{\s*(["'}]|$)|\{[^{].*:.*\}\s*$|\[\s*(["{\]]|$))/;
const C_ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Turns the output of a `command` selector into items, without duplicates. Throws `TemplateError`. */
export function itemsIn(output: CommandOutput, committedFiles: string[], warn: Warn): Item[] {
  const reader = new LineReader(output.root, committedFiles);
  const lines = output.stdout.split(output.stdout.includes('\0') ? '\0' : /\r?\n/);
  const ignored = new Set(['.git', ...output.ignored]);
  const leftOut = new Set<string>();
  const items = new Map<string, PrintedItem>();

  for (const [index, text] of lines.entries()) {
    if (!text.trim()) continue;
    const item = reader.read(text, index + 1);
    const identity = JSON.stringify(item.printed.fields);
    if (item.path && !reader.isCommitted(item.path) && ancestorsOf(item.path).some((path) => ignored.has(path)))
      leftOut.add(item.path);
    else if (!items.has(identity)) items.set(identity, item);
    if (items.size > LIMITS.jobsPerBatch)
      throw new TemplateError(`The command printed over ${LIMITS.jobsPerBatch} different lines. Narrow it`);
  }

  const ignoredPaths = `paths that git ignores or that are in .git: ${sampleOf([...leftOut])}`;
  if (items.size === 0) throw new TemplateError(`The command printed only ${ignoredPaths}. Select committed files`);
  if (leftOut.size > 0) warn(`No job was made for the printed ${ignoredPaths}.`);
  const missing = new Set([...items.values()].flatMap(({ path }) => (path && !reader.isCommitted(path) ? path : [])));
  if (missing.size > 0)
    warn(`The command printed paths that are not committed at \`base\`, and they get jobs: ${sampleOf([...missing])}.`);
  return withUniqueKeys(items);
}

type PrintedItem = Item & Required<Pick<Item, 'printed'>>;

function withUniqueKeys(items: Map<string, PrintedItem>): Item[] {
  const counts = new Map<string | undefined, number>();
  for (const { path } of items.values()) counts.set(path, (counts.get(path) ?? 0) + 1);
  for (const [identity, { path, printed }] of items)
    if (path === undefined || counts.get(path) !== 1) printed.key = `${path ?? 'item'}#${keySuffix(identity)}`;
  return [...items.values()];
}

/** Returns the path and each folder above it. */
const ancestorsOf = (path: string): string[] => [path, ...foldersIn([path])];

class LineReader {
  /** The workspace's absolute path, with a trailing slash. Compilers print it, but a job's workspace may differ. */
  readonly #root: string;
  readonly #files: Set<string>;
  readonly #folders: Set<string>;

  constructor(root: string, committedFiles: string[]) {
    this.#root = `${root}/`;
    this.#files = new Set(committedFiles);
    this.#folders = new Set(['.', ...foldersIn(committedFiles)]);
  }

  isCommitted(path: string): boolean {
    return this.#files.has(path) || this.#folders.has(path);
  }

  read(text: string, line: number): PrintedItem {
    const reject = (problem: string): never => {
      throw new TemplateError(`Line ${line} of the output, ${JSON.stringify(text.slice(0, 200))}, ${problem}`);
    };
    // A committed name is taken as it is, even if it looks like JSON, is in quotes or ends with a space.
    const isName = this.isCommitted(this.#relative(text));
    const fields = isName
      ? { path: text }
      : JSON_LINE.test(text)
        ? this.#parse(text, reject)
        : { path: unquote(text.trim()) };
    if (fields.path === undefined) return { kind: 'record', printed: { line, fields } };
    if (typeof fields.path !== 'string' || fields.path === '') return reject('has a "path" that is empty or not text');

    const path = this.#relative(fields.path);
    const problem = this.isCommitted(path) ? undefined : this.#problemWith(path);
    if (problem) reject(problem);
    const item = pathValuesOf(path, this.#folders.has(path) ? 'folder' : 'file');
    return { ...item, printed: { line, fields: { ...fields, path } } };
  }

  #relative(path: string): string {
    return posix
      .normalize(`${path}/`.startsWith(this.#root) ? path.slice(this.#root.length) : path)
      .replace(/(?<=.)\/$/, '');
  }

  #problemWith(path: string): string | undefined {
    if (/^(\/|(\.\.|~)(\/|$))/.test(path)) return 'is outside the repository. Print paths relative to its root';
    if (path.includes('\0')) return 'has a NUL character in its path';
    if (path.length > LIMITS.pathLength)
      return `is longer than ${LIMITS.pathLength} characters. Print a path or a JSON object on each line`;
    const link = foldersIn([path]).find((folder) => this.#files.has(folder));
    return link && `may be outside the repository, because "${link}" is a link or a file. Print the real path`;
  }

  #parse(text: string, reject: (problem: string) => never): Record<string, unknown> {
    const advice = 'Print one whole object on each line, as `jq -c` does';
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (error) {
      reject(`is not valid JSON: ${messageOf(error)}. ${advice}`);
    }
    if (Array.isArray(value)) reject(`is a list. ${advice}`);
    if (isDeeperThan(LIMITS.metadataDepth, value)) reject(`is nested over ${LIMITS.metadataDepth} levels deep`);
    return JSON.parse(quoteInexactNumbers(text), (_name, field: unknown) =>
      typeof field === 'string' ? field.toWellFormed().replaceAll(this.#root, '') : field,
    ) as Record<string, unknown>;
  }
}

/** Puts quotes around each number that would not be printed again as it was written, such as a long id or `1.10`. */
const quoteInexactNumbers = (json: string): string =>
  json.replace(/".*?(?<!\\)(?:\\\\)*"|(-?\d[\d.eE+-]*)/gs, (token, number?: string) =>
    number && String(Number(number)) !== number ? `"${number}"` : token,
  );

/** Git prints a name that has unusual characters in double quotes, with C escapes for its bytes. */
function unquote(text: string): string {
  const quoted = /^"(.*)"$/s.exec(text)?.[1];
  if (quoted === undefined) return text;
  const bytes = Buffer.from(quoted)
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length > 1 ? String.fromCharCode(Number.parseInt(code, 8)) : (C_ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, 'latin1').toString();
}
