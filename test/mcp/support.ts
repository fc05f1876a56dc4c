import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished } from 'vitest';
import { REPLY_BUDGET } from '../../src/mcp/reply.ts';
import { BIN } from '../support/daemon.ts';

/** Connects to `sluice mcp` with the SDK's client. Every reply is checked against the length limit. */
export async function connect(cwd, env) {
  const client = new Client({ name: 'test', version: '0' });
  // Anything on standard output that is not protocol arrives here.
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp'], cwd, env }));
  onTestFinished(async () => {
    await client.close();
    expect(errors).toEqual([]);
  });

  const expecting = (isError) => async (name, args, options) => {
    const reply = await client.callTool({ name, arguments: args }, undefined, options);
    const [{ text }] = reply.content;
    expect(reply.isError ?? false, text).toBe(isError);
    expect(text.length).toBeLessThanOrEqual(REPLY_BUDGET);
    return text;
  };
  const call = expecting(false);

  /** Returns every page of a reply, by making the call that ends each page. */
  async function pages(name, args) {
    const text = await call(name, args);
    const more = /\nThere (?:is|are) more: (\w+) (.*)$/.exec(text);
    return more ? [text, ...(await pages(more[1], JSON.parse(more[2])))] : [text];
  }
  const wait = (id, options) => call('wait', { id, timeout_seconds: 600 }, { timeout: 600_000, ...options });
  /** Makes the call that a reply gives as the step with this label. */
  function follow(text, label) {
    const [, name, args] = new RegExp(`\nNext:\n(?:.*\n)*?- ${label}.*?: (\\w+) (\\{.*)`).exec(text);
    return call(name, JSON.parse(args));
  }
  return { client, call, follow, wait, refused: expecting(true), pages };
}

/** Extracts the quoted text from a reply. */
export const quotedIn = (text) =>
  text
    .split('\n')
    .filter((line) => line.startsWith('> '))
    .map((line) => line.slice(2))
    .join('\n');
