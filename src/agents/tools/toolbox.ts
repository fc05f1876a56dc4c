import { z } from 'zod';
import type { ToolCall, ToolSpec } from '../../jobs/conversation.ts';
import { isObject, parseJson } from '../../providers/json.ts';
import { CappedOutput } from '../../sandbox/output.ts';
import { bash } from './bash.ts';
import { editFile } from './edit-file.ts';
import { giveUp } from './give-up.ts';
import { glob } from './glob.ts';
import { grep } from './grep.ts';
import { readFile } from './read-file.ts';
import { reportProgress } from './report-progress.ts';
import { task } from './task.ts';
import { PAGE_BYTES, shorten } from './text.ts';
import type { Tool, ToolContext, ToolOutput } from './tool.ts';
import { writeFile } from './write-file.ts';

export const BUILTIN_TOOLS: Tool[] = [readFile, writeFile, editFile, glob, grep, bash, reportProgress, giveUp, task];

/** A full page and the notes on it. */
const MAX_RESULT_BYTES = PAGE_BYTES + 2000;

/** Each one costs a copy of the arguments. */
const MAX_DECODED_VALUES = 1000;

const FILE_ERRORS: Record<string, string> = {
  ENOENT: 'No such file or folder',
  ENOTDIR: 'A part of this path is a file, not a folder',
  EACCES: 'Permission denied',
  ENAMETOOLONG: 'This name is too long',
};

export function specOf({ name, description, input }: Tool): ToolSpec {
  const { $schema: _, ...parameters } = z.toJSONSchema(input, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
      // Gemini refuses this keyword. The tool's own check of its input still applies it.
      delete jsonSchema.exclusiveMinimum;
    },
  });
  return { name, description, parameters };
}

/**
 * Answers one call. Whatever the model or the tool got wrong is a result for the model to read. It rejects only when the
 * attempt itself cannot go on: the signal was aborted, or the workspace would not open.
 */
export async function runTool(offered: Tool[], call: ToolCall, context: ToolContext): Promise<ToolOutput> {
  context.signal.throwIfAborted();
  let opened: ReturnType<ToolContext['openWorkspace']> | undefined;
  const openWorkspace = () => (opened ??= (async () => context.openWorkspace())());

  const output = await dispatch(offered, call, { signal: context.signal, openWorkspace }).catch(
    async (error: unknown) => ({
      content: describeError(error, (await opened)?.root),
      isError: true,
    }),
  );
  context.signal.throwIfAborted();
  return Object.assign(output, { content: sanitize(output.content) });
}

async function dispatch(offered: Tool[], call: ToolCall, context: ToolContext): Promise<ToolOutput> {
  const tool = offered.find(({ name }) => name === call.name);
  if (!tool) {
    const names = offered.map(({ name }) => name).join(', ') || 'none';
    throw new Error(`The tool "${shorten(call.name, 100)}" is not available. Your tools: ${names}.`);
  }
  return tool.run(parseInput(tool, call.input), context);
}

function parseInput(tool: Tool, input: unknown): unknown {
  if (!isObject(input)) {
    throw new Error(`The arguments for ${tool.name} are not a JSON object. Call it again with valid JSON.`);
  }
  // Models that were trained on strict schemas send null for what they mean to leave out.
  const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  const strict = tool.input.safeParse(given);
  if (strict.success) return strict.data;

  // Small models send numbers, booleans and lists as strings. Only a value of the wrong type is decoded, so text stays text.
  const mistyped = strict.error.issues.filter(({ code }) => code === 'invalid_type' || code === 'invalid_union');
  const decoded = mistyped.slice(0, MAX_DECODED_VALUES).reduce<unknown>((all, { path }) => decodeAt(all, path), given);
  const parsed = tool.input.safeParse(decoded);
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, 10).map(({ path, message }) => `${path.join('.')}: ${message}`);
  throw new Error(`Bad arguments for ${tool.name}.\n${issues.join('\n')}`);
}

/** A copy in which the string at `path` is replaced by the JSON value that it spells, if it spells one. */
function decodeAt(value: unknown, [key, ...rest]: PropertyKey[]): unknown {
  if (key === undefined) {
    if (typeof value !== 'string') return value;
    return parseJson(/^(true|false)$/i.test(value) ? value.toLowerCase() : value) ?? value;
  }
  if (Array.isArray(value)) return value.map((item: unknown, index) => (index === key ? decodeAt(item, rest) : item));
  return isObject(value) ? { ...value, [key]: decodeAt(value[String(key)], rest) } : value;
}

/** The workspace's real path differs between attempts, and in the sandbox it names nothing. */
function describeError(error: unknown, root: string | undefined): string {
  if (!(error instanceof Error)) return String(error);
  const { code = '', path } = error as NodeJS.ErrnoException;
  const message = path && code in FILE_ERRORS ? `${FILE_ERRORS[code]}: ${path}` : error.message;
  return root ? message.replaceAll(`${root}/`, '').replaceAll(root, '.') : message;
}

/** Providers refuse a result that is blank or has half a surrogate pair, and would refuse it on every later turn too. */
function sanitize(content: string): string {
  const text = capSize(content.replaceAll('\0', '␀'));
  return text.trim() === '' ? `${text}[${text === '' ? 'No output' : 'Only whitespace'}.]` : text;
}

function capSize(text: string): string {
  if (Buffer.byteLength(text) <= MAX_RESULT_BYTES) return text.toWellFormed();
  const output = new CappedOutput(MAX_RESULT_BYTES);
  output.add(Buffer.from(text));
  return output.text();
}
