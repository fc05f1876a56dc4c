import { z } from 'zod';
import { batchInputSchema } from '../../jobs/submission.ts';

/** The part of JSON Schema that says what kind of value a field takes. */
export interface Shape {
  type?: string;
  format?: string;
  anyOf?: Shape[];
  oneOf?: Shape[];
  items?: Shape;
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
}

export const ANYTHING: Shape = {};
export const BATCH = z.toJSONSchema(batchInputSchema, { io: 'input', unrepresentable: 'any' }) as Shape;
export const JOB = BATCH.properties?.jobs?.items ?? ANYTHING;

/** The form of `shape` that has one of these types, if it has such a form. */
export function formOf(shape: Shape, ...types: string[]): Shape | undefined {
  if (shape.type !== undefined) return types.includes(shape.type) ? shape : undefined;
  return (shape.anyOf ?? shape.oneOf ?? []).map((choice) => formOf(choice, ...types)).find(Boolean);
}

/** `Max Turns`, `max-turns` and `maxTurns` all mean `max_turns`. */
const folded = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{Cf}_()-]/gu, '');

/** The field of `shape` that `name` spells, if any. */
export function fieldNamed({ properties = {} }: Shape, name: string): string | undefined {
  if (Object.hasOwn(properties, name)) return name;
  const wanted = folded(name);
  return Object.keys(properties).find((field) => folded(field) === wanted);
}
