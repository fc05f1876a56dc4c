import { z } from 'zod';
import { batchInputSchema } from '../../jobs/submission.ts';

/** The part of JSON Schema that says what kind of value a field takes. */
export interface JsonSchema {
  type?: string;
  format?: string;
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
}

export const ANY_SCHEMA: JsonSchema = {};
export const BATCH_SCHEMA = z.toJSONSchema(batchInputSchema, { io: 'input', unrepresentable: 'any' }) as JsonSchema;
export const JOB_SCHEMA = BATCH_SCHEMA.properties?.jobs?.items ?? ANY_SCHEMA;

/** Returns the schema itself, or the member of its union, that has one of these types. */
export function variantOfType(schema: JsonSchema, ...types: string[]): JsonSchema | undefined {
  if (schema.type !== undefined) return types.includes(schema.type) ? schema : undefined;
  return (schema.anyOf ?? schema.oneOf ?? []).map((choice) => variantOfType(choice, ...types)).find(Boolean);
}

/** `Max Turns`, `max-turns` and `maxTurns` all mean `max_turns`. */
const normalizeName = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{Cf}_()-]/gu, '');

/** Returns the canonical name of the schema's field that `name` refers to, if any. */
export function findField({ properties = {} }: JsonSchema, name: string): string | undefined {
  if (Object.hasOwn(properties, name)) return name;
  const wanted = normalizeName(name);
  return Object.keys(properties).find((field) => normalizeName(field) === wanted);
}
