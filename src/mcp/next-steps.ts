import type { Client } from '../client/client.ts';
import { fetchNextSteps } from '../client/next-steps/fetch.ts';
import type { Step } from '../client/next-steps/steps.ts';
import type { Batch, Job } from '../jobs/job.ts';
import { formatToolCall } from './reply.ts';

/** Gives each step as a tool call, or as what the user must do if no tool does it. */
export function describeSteps(steps: Step[]): string[] {
  const lines = steps.map(({ label, command, call }) =>
    call ? `${label}: ${formatToolCall(...call)}` : `${label} (for the user): ${command}`,
  );
  return lines.length > 0 ? ['Next:', ...lines.map((line) => `- ${line}`)] : [];
}

export const describeNextSteps = async (client: Client, subject: Batch | Job | string): Promise<string[]> =>
  describeSteps(await fetchNextSteps(client, subject));
