import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import { BadRequestError, type Client, RefusedError } from '../client/client.ts';
import { version } from '../config/package.ts';
import { SetupError } from '../config/setup-error.ts';
import { LIMITS } from '../jobs/limits.ts';
import { messageOf, truncate } from '../jobs/text.ts';
import { describeSteps } from './next-steps.ts';
import { BODY_BUDGET, QUOTE_NOTICE, truncateLines } from './reply.ts';
import { cancel, retry, skip, updateBatch } from './tools/control.ts';
import { failures } from './tools/failures.ts';
import { publish, sync } from './tools/publish.ts';
import { read } from './tools/read.ts';
import { results } from './tools/results.ts';
import { flags, revert, sendBack } from './tools/review.ts';
import { submit } from './tools/submit.ts';
import { update } from './tools/update.ts';
import { wait } from './tools/wait.ts';

const TOOLS = [
  submit,
  wait,
  results,
  read,
  failures,
  retry,
  update,
  skip,
  cancel,
  updateBatch,
  flags,
  sendBack,
  revert,
  sync,
  publish,
];

const instructions = `Sluice runs subagents in the background, within the provider's rate limits and quota. They outlive \
this conversation, and resume from their last turn after a throttle, an outage or a crash, so never resubmit work that is \
only waiting. Use it for more subtasks than you would run at once yourself: submit, wait, then follow each reply's next steps. \
${QUOTE_NOTICE}`;

const ISSUE_LENGTH = 1000;

/**
 * Serves the tools on standard input and output until the client disconnects. `connect` runs for each tool call, so
 * that a daemon that starts later is found, along with its new token.
 */
export async function serveMcp(connect: () => Client, cwd: string): Promise<void> {
  // `registerTool` is not used: it would publish the full validation schema, and word its errors unlike the API.
  const { server } = new McpServer({ name: 'sluice', version: version() }, { instructions });
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: TOOLS.map(({ listing }) => listing) }));

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const tool = TOOLS.find(({ listing }) => listing.name === params.name);
    if (!tool) throw new McpError(ErrorCode.InvalidParams, `There is no tool "${params.name}". List the tools.`);

    const progressToken = params._meta?.progressToken;
    // MCP requires progress to increase with each notification. A count of jobs would not increase while they wait.
    let progress = 0;
    function report(message: string): void {
      if (progressToken === undefined) return;
      const notice = { progressToken, progress: ++progress, message };
      sendNotification({ method: 'notifications/progress', params: notice }).catch(log);
    }

    try {
      return toToolResult(await tool.call(params.arguments ?? {}, { client: connect(), signal, cwd, report }));
    } catch (error) {
      if (!(error instanceof SetupError || signal.aborted)) console.error(error);
      return { ...toToolResult(describeError(error)), isError: true };
    }
  });

  const disconnected = new Promise<unknown>((resolve) => {
    server.onclose = () => resolve(undefined);
    process.stdin.once('end', resolve);
    process.stdout.on('error', resolve);
  });
  server.onerror = log;
  await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.bodyBytes }));
  await disconnected;
  await server.close();
}

const log = (error: unknown): void => console.error(`sluice: ${messageOf(error)}`);

const toToolResult = (lines: string[]): CallToolResult => ({
  content: [{ type: 'text', text: lines.join('\n').toWellFormed() }],
});

function describeError(error: unknown): string[] {
  const steps = error instanceof RefusedError ? describeSteps(error.steps) : [];
  if (!(error instanceof BadRequestError)) return [truncate(messageOf(error), BODY_BUDGET), ...steps];
  const issues = error.message.split('\n').map((issue) => truncate(issue, ISSUE_LENGTH));
  return ['Nothing was done. Fix these issues and call again:', ...truncateLines(issues, 'more issue')];
}
