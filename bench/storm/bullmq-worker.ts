import Anthropic from '@anthropic-ai/sdk';
import { type Job, type RateLimiterOptions, Worker } from 'bullmq';
import { BUILTIN_TOOLS, specOf } from '../../src/agents/tools/toolbox.ts';
import { MODEL } from '../../src/cli/commands/demo/temp-daemon.ts';
import { BUILT_IN_SETTINGS } from '../../src/jobs/fields/settings.ts';

export interface WorkerSettings {
  queue: string;
  socket: string;
  baseURL: string;
  apiKey: string;
  concurrency: number;
  limiter: RateLimiterOptions | undefined;
}

const { queue, socket, baseURL, apiKey, concurrency, limiter } = JSON.parse(process.argv[2] ?? '') as WorkerSettings;
// The SDK refuses an unstreamed call with Sluice's default output cap unless a timeout is set explicitly.
const client = new Anthropic({ baseURL, apiKey, timeout: Anthropic.DEFAULT_TIMEOUT });

/** Sluice's own tools, so that requests are about the same size in both systems. */
const tools = BUILTIN_TOOLS.map(specOf).map(
  ({ name, description, parameters }): Anthropic.Tool => ({
    name,
    description,
    input_schema: { ...parameters, type: 'object' },
  }),
);

/** The usual agent loop. Its conversation lives in memory, so another attempt starts from nothing. */
async function runAgent({ data }: Job<{ prompt: string }>): Promise<void> {
  const messages: Anthropic.MessageParam[] = [{ role: 'user', content: data.prompt }];
  for (;;) {
    const request = { model: MODEL, max_tokens: BUILT_IN_SETTINGS.max_output_tokens, tools, messages };
    const { content } = await client.messages.create(request);
    const calls = content.filter((block) => block.type === 'tool_use');
    if (calls.length === 0) return;
    messages.push(
      { role: 'assistant', content },
      { role: 'user', content: calls.map(({ id }) => ({ type: 'tool_result', tool_use_id: id, content: 'Noted.' })) },
    );
  }
}

process.on('disconnect', () => process.exit());
await new Worker(queue, runAgent, { connection: { path: socket }, concurrency, limiter }).waitUntilReady();
process.send?.('ready');
