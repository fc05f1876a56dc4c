import { dataOf, howToSubmitAsText } from '../../src/agents/text-answer.ts';
import { dataIssues } from '../../src/jobs/fields/output-schema.ts';
import type { Check } from './check.ts';

/** Fails an answer that has no data that fits the job's `output_schema`. */
export const outputSchema: Check = {
  async run({ spec: { output_schema: schema }, profile }, { answer }) {
    if (!schema) return undefined;
    const data = dataOf(answer);
    const issues = data ? await dataIssues(schema, data) : [];
    if (data && issues.length === 0) return { adds: { data } };

    const problem = data ? `does not fit output_schema:\n${issues.join('\n')}` : 'was never submitted.';
    const how = (profile.runner ?? 'builtin') === 'builtin' ? 'Call submit_result with it.' : howToSubmitAsText(schema);
    return {
      reason: 'invalid_output',
      message: `The agent's result ${problem}`,
      feedback: `Your result ${problem}\n${how}`,
    };
  },
};
