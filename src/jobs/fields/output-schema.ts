import { setImmediate } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import pLimit from 'p-limit';
import { z } from 'zod';
import { isDeeperThan } from '../limits.ts';
import { messageOf } from '../text.ts';
import { compile, describeError, draftOf, type JsonSchema } from './json-schema.ts';

/** docs/checks.md lists these. Depth counts every object and list of the JSON. */
export const OUTPUT_LIMITS = {
  schemaBytes: 64 * 1024,
  schemaDepth: 64,
  dataBytes: 256 * 1024,
  dataDepth: 64,
  /** For one schema, and in CPU time for all the different ones of a request. The API answers nothing else meanwhile. */
  compileMs: 2000,
  /** For one value. Ordinary data takes about a millisecond. */
  validateMs: 500,
} as const;

const MAX_LINES = 10;
const MAX_LINE_LENGTH = 500;

const callRun = new Script('run()');
let context: { run?: () => unknown } | undefined;

/** Runs a function, and interrupts it after `ms`, even inside a regular expression. */
function withTimeout<T>(ms: number, run: () => T): T {
  context ??= createContext();
  context.run = run;
  return callRun.runInContext(context, { timeout: ms }) as T;
}

const isTimeout = (error: unknown): boolean => (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
const clipLine = (line: string): string =>
  line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH).toWellFormed()}…` : line;

const NOT_AN_OBJECT =
  'The schema must describe an object. Give it `"type": "object"`, and put the fields in `properties`';
const ENDLESS_REF = 'A `$ref` in the schema leads back to itself before it reaches any field';
const TOO_SLOW =
  'Checking the schemas of this request took too long. Simplify them, or send fewer different ones at once';

/** Generators leave `type` out of a schema that is a `$ref` or a union, and people leave it out beside `properties`. */
const mayDescribeObject = (schema: JsonSchema): boolean =>
  'type' in schema
    ? [schema.type].flat().every((type) => type === 'object')
    : ['properties', '$ref', 'allOf', 'anyOf', 'oneOf'].some((keyword) => keyword in schema);

function compileIssue(schema: JsonSchema): string | undefined {
  try {
    const draft = draftOf(schema);
    const validate = withTimeout(OUTPUT_LIMITS.compileMs, () => compile(schema, draft));
    // An empty object finds the endless and the exponential references that any data would meet.
    withTimeout(OUTPUT_LIMITS.validateMs, () => validate({}));
    const failed = new Set(validate.errors?.map(({ keyword }) => keyword));
    return failed.has('type') && !failed.has('required') ? NOT_AN_OBJECT : undefined;
  } catch (error) {
    if (isTimeout(error)) return TOO_SLOW;
    return error instanceof RangeError ? ENDLESS_REF : clipLine(`This is not a valid JSON Schema: ${messageOf(error)}`);
  }
}

/** Checks the schemas of one request, each different one once, under one time limit. */
class SchemaChecker {
  readonly #issues = new Map<string, string | undefined>();
  #remainingMs: number = OUTPUT_LIMITS.compileMs;

  issueOf(schema: JsonSchema): string | undefined {
    const { schemaDepth, schemaBytes } = OUTPUT_LIMITS;
    if (isDeeperThan(schemaDepth, schema)) return `Nest the schema at most ${schemaDepth} levels deep`;
    const text = JSON.stringify(schema);
    if (Buffer.byteLength(text) > schemaBytes) return `Keep the schema within ${schemaBytes} bytes of JSON`;
    if (this.#issues.has(text)) return this.#issues.get(text);
    if (this.#remainingMs <= 0) return TOO_SLOW;
    const before = process.cpuUsage();
    const issue = mayDescribeObject(schema) ? compileIssue(schema) : NOT_AN_OBJECT;
    // CPU time, so that a busy machine does not refuse a request that an idle one would accept.
    const { user, system } = process.cpuUsage(before);
    this.#remainingMs = issue === TOO_SLOW ? 0 : this.#remainingMs - (user + system) / 1000;
    this.#issues.set(text, issue);
    return issue;
  }
}

let checker: SchemaChecker | undefined;

/** Zod validates a request synchronously, so a checker that lasts until the next microtask covers one request. */
function currentChecker(): SchemaChecker {
  if (!checker) {
    checker = new SchemaChecker();
    queueMicrotask(() => {
      checker = undefined;
    });
  }
  return checker;
}

export const outputSchemaField = z
  .record(z.string(), z.unknown(), { error: 'Give a JSON Schema, such as {"type": "object", "properties": {…}}' })
  .superRefine((schema, refinement) => {
    const issue = currentChecker().issueOf(schema);
    if (issue) refinement.addIssue(issue);
  })
  .describe('A JSON Schema of an object. The job succeeds only with data that fits it');

function schemaViolations(schema: JsonSchema, data: object): string[] {
  try {
    // The submission has shown that this schema compiles quickly.
    const validate = compile(schema, draftOf(schema));
    if (withTimeout(OUTPUT_LIMITS.validateMs, () => validate(data))) return [];
    const errors = validate.errors ?? [];
    const lines = new Set(errors.slice(0, MAX_LINES).map((error) => clipLine(describeError(error, 'The data'))));
    return errors.length > MAX_LINES ? [...lines, `and ${errors.length - MAX_LINES} more`] : [...lines];
  } catch (error) {
    if (isTimeout(error))
      return [
        `Checking the data took over ${OUTPUT_LIMITS.validateMs} ms. Send shorter texts and lists, and match each \`pattern\` exactly`,
      ];
    return [error instanceof RangeError ? ENDLESS_REF : clipLine(`The data could not be checked: ${messageOf(error)}`)];
  }
}

const oneAtATime = pLimit(1);

/** Returns a few lines that tell a model why `data` does not fit an accepted `output_schema`, or none if it fits. */
export async function dataIssues(schema: JsonSchema, data: unknown): Promise<string[]> {
  const { dataDepth, dataBytes } = OUTPUT_LIMITS;
  if (typeof data !== 'object' || data === null || Array.isArray(data)) return ['The data must be a JSON object'];
  if (isDeeperThan(dataDepth, data)) return [`Nest the data at most ${dataDepth} levels deep`];
  if (Buffer.byteLength(JSON.stringify(data)) > dataBytes) return [`Keep the data within ${dataBytes} bytes of JSON`];
  // Yields before each check, so that many slow ones in a row cannot stop the worker from renewing its leases.
  return oneAtATime(() => setImmediate().then(() => schemaViolations(schema, data)));
}
