import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { asObject, asObjects, asString, parseJson } from '../../providers/json.ts';
import type { ToolUse } from './tools.ts';

const EVENT = 'PostToolBatch';
/** After this timeout Claude Code continues without an answer, and could change files while a checkpoint is taken. */
const TIMEOUT_SECONDS = 3600;

export interface Turn {
  calls: ToolUse[];
  /** False for a turn of one of Claude Code's own subagents, which may run in parallel with others. */
  isMainThread: boolean;
  /** Aborted when Claude Code has exited. */
  ended: AbortSignal;
}

export interface TurnHook {
  /** For `hooks` in Claude Code's settings. */
  settings: object;
  /**
   * Aborted with the error that `onTurn` throws. Claude Code then gets no response, so that it starts no further call.
   */
  failed: AbortSignal;
  close(): Promise<void>;
}

/**
 * Serves an HTTP hook that blocks Claude Code after each turn's tools until `onTurn` resolves, and passes the result to
 * the agent.
 */
export async function openTurnHook(onTurn: (turn: Turn) => Promise<string | undefined>): Promise<TurnHook> {
  const path = `/${randomUUID()}`;
  const failure = new AbortController();
  const closing = new AbortController();
  let last: Promise<unknown> = Promise.resolve();

  async function handleRequest(request: IncomingMessage): Promise<string> {
    const input = asObject(parseJson(await text(request)));
    const calls = asObjects(input.tool_calls).map((call) => ({
      id: asString(call.tool_use_id),
      name: asString(call.tool_name),
      input: call.tool_input,
    }));
    const turn = last.then(() => onTurn({ calls, isMainThread: input.agent_id === undefined, ended: closing.signal }));
    last = turn;
    const message = await turn;
    return JSON.stringify(message ? { hookSpecificOutput: { hookEventName: EVENT, additionalContext: message } } : {});
  }

  const server = createServer((request, response) => {
    if (request.url !== path) return void response.writeHead(404).end();
    handleRequest(request).then(
      (body) => response.writeHead(200, { 'content-type': 'application/json', connection: 'close' }).end(body),
      (error: unknown) => failure.abort(error),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;

  return {
    settings: { [EVENT]: [{ hooks: [{ type: 'http', url, timeout: TIMEOUT_SECONDS }] }] },
    failed: failure.signal,
    async close() {
      closing.abort();
      server.close();
      server.closeAllConnections();
      await Promise.allSettled([last]);
    },
  };
}
