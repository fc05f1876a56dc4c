import type { Tool as Listing, ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { BadRequestError, type Client } from '../client/client.ts';
import { pointerTo, validate } from '../jobs/validation.ts';

/** Many clients time out after 60 s. Replying before then lets the tool explain what happened. */
export const CALL_SECONDS = 50;

export interface ToolContext {
  /** An API client whose calls abort when the lead agent cancels or the tool times out. */
  client: Client;
  signal: AbortSignal;
  cwd: string;
  /** Sends a progress notification, if the MCP client asked for them. */
  report: (message: string) => void;
}

interface Definition<Input> {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodType<Input>;
  /** A smaller schema to publish instead of `input`, where the full one would fill the lead agent's context. */
  publishedInput?: z.ZodType;
  /** How long a call may take. Default: `CALL_SECONDS`. */
  seconds?: (input: Input) => number;
  run: (input: Input, context: ToolContext) => Promise<string[]>;
}

export interface Tool {
  listing: Listing;
  /** Returns the lines of the reply. Throws a `SetupError` that gives the cause and the fix. */
  call(args: unknown, context: ToolContext): Promise<string[]>;
}

export const READ_ONLY: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

/** Throws the error that the API would give. */
export function parseInput<Input>(schema: z.ZodType<Input>, args: unknown): Input {
  const { value, issues } = validate(schema, args);
  if (issues) throw new BadRequestError(issues.map(({ path, detail }) => ({ pointer: pointerTo(path), detail })));
  return value;
}

export function defineTool<Input>(definition: Definition<Input>): Tool {
  const { name, description, annotations, input, publishedInput = input, seconds, run } = definition;
  return {
    listing: { name, description, annotations, inputSchema: jsonSchemaOf(publishedInput) },

    async call(args, context) {
      const value = parseInput(input, args);
      const timeout = new AbortController();
      const timer = setTimeout(() => timeout.abort(), 1000 * (seconds?.(value) ?? CALL_SECONDS));
      const signal = AbortSignal.any([context.signal, timeout.signal]);
      const client: Client = (method, path, body, options) =>
        context.client(method, path, body, { ...options, signal });
      return run(value, { ...context, client, signal }).finally(() => clearTimeout(timer));
    },
  };
}

/**
 * Omitted from published schemas, where they cost tokens on every turn. A value out of bounds gets an error that states
 * them.
 */
const BOUNDS = ['minimum', 'exclusiveMinimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems', 'pattern'];

function jsonSchemaOf(schema: z.ZodType): Listing['inputSchema'] {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => BOUNDS.forEach((bound) => delete jsonSchema[bound]),
  });
  return json as Listing['inputSchema'];
}
