import { z } from 'zod';
import { dataIssues } from '../../jobs/fields/output-schema.ts';
import type { Tool } from './tool.ts';

type JsonObject = Record<string, unknown>;

export const SUBMIT_RESULT = 'submit_result';

/** Providers reject these keywords at the top of a tool's parameters. */
const TOP_LEVEL_REJECTED = ['anyOf', 'oneOf', 'allOf', 'not', 'enum', 'const'];

/** The tool that takes the object of a job's `output_schema`. */
export function submitResult(schema: JsonObject): Tool<JsonObject> {
  const accepted = Object.entries(schema).filter(([name]) => name !== '$schema' && !TOP_LEVEL_REJECTED.includes(name));
  const isPartial = TOP_LEVEL_REJECTED.some((name) => name in schema);
  const fullSchema = isPartial ? ` The arguments must fit this JSON Schema: ${JSON.stringify(schema)}` : '';
  return {
    name: SUBMIT_RESULT,
    description: `End the task by submitting its result. The task is not done until this call succeeds.${fullSchema}`,
    input: z.custom<JsonObject>(),
    parameters: { properties: {}, ...Object.fromEntries(accepted), type: 'object' },
    writes: false,
    async run(data) {
      const issues = await dataIssues(schema, data);
      if (issues.length > 0) throw new Error(`The result does not fit the schema.\n${issues.join('\n')}`);
      return { content: 'Recorded.', answer: { text: JSON.stringify(data), data } };
    },
  };
}
