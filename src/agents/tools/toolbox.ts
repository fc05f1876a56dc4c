import { z } from 'zod';
import type { ToolCall, ToolSpec } from '../../jobs/conversation/conversation.ts';
import { shorten } from '../../jobs/text.ts';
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
import { PAGE_BYTES } from './text.ts';
import type { Tool, ToolContext, ToolOutput } from './tool.ts';
import { writeFile } from './write-file.ts';

export const BUILTIN_TOOLS: Tool[] = [readFile, writeFile, editFile, glob, grep, bash, reportProgress, giveUp, task];

/** A full page plus its notes. */
const MAX_RESULT_BYTES = PAGE_BYTES + 2000;

/** Limited because decoding each value copies the arguments. */
const MAX_DECODED_VALUES = 1000;

const FILE_ERRORS: Record<string, string> = {
  ENOENT: 'No such file or folder',
  ENOTDIR: 'A part of this path is a file, not a folder',
  EACCES: 'Permission denied',
  ENAMETOOLONG: 'This name is too long',
};

export function specOf({ name, description, input, parameters: given }: Tool): ToolSpec {
  if (given) return { name, description, parameters: given };
  const { $schema: _, ...parameters } = z.toJSONSchema(input, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
      // Gemini rejects this keyword. The tool's input validation still enforces it.
      delete jsonSchema.exclusiveMinimum;
    },
  });
  return { name, description, parameters };
}

/**
 * Runs one tool call. Bad arguments and tool errors become error results for the model. Rejects only if the attempt
 * cannot continue: the signal was aborted, or the workspace could not be opened.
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
  if (tool.parameters) return input;
  // Models trained on strict schemas send null for an omitted argument.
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

/** Returns a copy in which the string at `path` is parsed as JSON, if it is valid JSON. */
function decodeAt(value: unknown, [key, ...rest]: PropertyKey[]): unknown {
  if (key === undefined) {
    if (typeof value !== 'string') return value;
    return parseJson(/^(true|false)$/i.test(value) ? value.toLowerCase() : value) ?? value;
  }
  if (Array.isArray(value)) return value.map((item: unknown, index) => (index === key ? decodeAt(item, rest) : item));
  return isObject(value) ? { ...value, [key]: decodeAt(value[String(key)], rest) } : value;
}

/**
 * Removes the workspace's host path from the message, because it changes between attempts and does not exist in the
 * sandbox.
 */
function describeError(error: unknown, root: string | undefined): string {
  if (!(error instanceof Error)) return String(error);
  const { code = '', path } = error as NodeJS.ErrnoException;
  const message = path && code in FILE_ERRORS ? `${FILE_ERRORS[code]}: ${path}` : error.message;
  return root ? message.replaceAll(`${root}/`, '').replaceAll(root, '.') : message;
}

/** Providers reject a result that is blank or has a lone surrogate, and would reject every later turn too. */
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
