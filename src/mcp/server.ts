import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import { BadRequestError, type Client } from '../client/client.ts';
import { version } from '../config/package.ts';
import { SetupError } from '../config/setup-error.ts';
import { LIMITS } from '../jobs/limits.ts';
import { messageOf, truncate } from '../jobs/text.ts';
import { BODY_BUDGET, fitting, QUOTE_NOTICE } from './reply.ts';
import { cancel, retry, skip, updateBatch } from './tools/control.ts';
import { read } from './tools/read.ts';
import { results } from './tools/results.ts';
import { submit } from './tools/submit.ts';
import { wait } from './tools/wait.ts';

const TOOLS = [submit, wait, results, read, retry, skip, cancel, updateBatch];

const instructions = `Sluice runs subagents in the background, within the provider's rate limits and quota. They outlive \
this conversation, and go on from their last turn after a throttle, an outage or a crash, so never resubmit work that is \
only waiting. Use it for more subtasks than you would run at once yourself: submit, wait, then read the results. \
${QUOTE_NOTICE}`;

const ISSUE_LENGTH = 1000;

/**
 * Serves the tools on standard input and output, until the client leaves. `connect` is asked for each call, so that a
 * daemon which starts later is found, and its new token with it.
 */
export async function serveMcp(connect: () => Client, cwd: string): Promise<void> {
  // `registerTool` would list the very schema that it checks with, and report faults in other words than the API's.
  const { server } = new McpServer({ name: 'sluice', version: version() }, { instructions });
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: TOOLS.map(({ listing }) => listing) }));

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const tool = TOOLS.find(({ listing }) => listing.name === params.name);
    if (!tool) throw new McpError(ErrorCode.InvalidParams, `There is no tool "${params.name}". List the tools.`);

    const progressToken = params._meta?.progressToken;
    // It must rise with each notification, which a count of jobs does not while they wait.
    let progress = 0;
    function report(message: string): void {
      if (progressToken === undefined) return;
      const notice = { progressToken, progress: ++progress, message };
      sendNotification({ method: 'notifications/progress', params: notice }).catch(log);
    }

    try {
      return replyOf(await tool.call(params.arguments ?? {}, { client: connect(), signal, cwd, report }));
    } catch (error) {
      if (!(error instanceof SetupError || signal.aborted)) console.error(error);
      return { ...replyOf(explain(error)), isError: true };
    }
  });

  const left = new Promise<unknown>((resolve) => {
    server.onclose = () => resolve(undefined);
    process.stdin.once('end', resolve);
    process.stdout.on('error', resolve);
  });
  server.onerror = log;
  await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.bodyBytes }));
  await left;
  await server.close();
}

const log = (error: unknown): void => console.error(`sluice: ${messageOf(error)}`);

const replyOf = (lines: string[]): CallToolResult => ({
  content: [{ type: 'text', text: lines.join('\n').toWellFormed() }],
});

function explain(error: unknown): string[] {
  if (!(error instanceof BadRequestError)) return [truncate(messageOf(error), BODY_BUDGET)];
  const issues = error.message.split('\n').map((issue) => truncate(issue, ISSUE_LENGTH));
  return ['Nothing was done. Mend this and call again:', ...fitting(issues, 'more fault')];
}
