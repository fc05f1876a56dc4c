import type { Tool as Listing, ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { BadRequestError, type Client } from '../client/client.ts';
import { pointerTo, validate } from '../jobs/validation.ts';

/** Many clients give up on a tool after 60 s. An answer before that can say what happened. */
export const CALL_SECONDS = 50;

export interface ToolContext {
  /** Its calls end when the lead cancels, or when the tool's time is up. */
  client: Client;
  signal: AbortSignal;
  cwd: string;
  /** Tells the lead's client how things stand, if it asked to be told. */
  report: (message: string) => void;
}

interface Definition<Input> {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodType<Input>;
  /** What the lead is shown in place of `input`, where all of that would fill its context. */
  shown?: z.ZodType;
  /** How long a call may take. Default: `CALL_SECONDS`. */
  seconds?: (input: Input) => number;
  run: (input: Input, context: ToolContext) => Promise<string[]>;
}

export interface Tool {
  listing: Listing;
  /** Gives the lines of the reply. Throws a `SetupError` with the cause and the mend. */
  call(args: unknown, context: ToolContext): Promise<string[]>;
}

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

export function defineTool<Input>(definition: Definition<Input>): Tool {
  const { name, description, annotations, input, shown = input, seconds, run } = definition;
  return {
    listing: { name, description, annotations, inputSchema: jsonSchemaOf(shown) },

    async call(args, context) {
      const { value, issues } = validate(input, args);
      if (issues) throw new BadRequestError(issues.map(({ path, detail }) => ({ pointer: pointerTo(path), detail })));
      const timeUp = new AbortController();
      const timer = setTimeout(() => timeUp.abort(), 1000 * (seconds?.(value) ?? CALL_SECONDS));
      const signal = AbortSignal.any([context.signal, timeUp.signal]);
      const client: Client = (method, path, body, options) =>
        context.client(method, path, body, { ...options, signal });
      return run(value, { ...context, client, signal }).finally(() => clearTimeout(timer));
    },
  };
}

/** They cost tokens in each of the lead's turns. A value beyond one gets an error that states it. */
const BOUNDS = ['minimum', 'exclusiveMinimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems', 'pattern'];

function jsonSchemaOf(schema: z.ZodType): Listing['inputSchema'] {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => BOUNDS.forEach((bound) => delete jsonSchema[bound]),
  });
  return json as Listing['inputSchema'];
}
