import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createParser } from 'eventsource-parser';
import { stringify } from 'smol-toml';
import { onTestFinished } from 'vitest';
import { buildApp } from '../../src/api/app.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { fleetLimitsOf } from '../../src/config/fleet.ts';
import { loadSetup } from '../../src/config/setup.ts';
import { Branches } from '../../src/workspace/branches.ts';
import { workspacesOf } from '../../src/workspace/local.ts';
import { BranchChecker } from '../../workers/branch-check/branch-checker.ts';
import { TOKEN } from '../support/daemon.ts';
import { silent, startStore } from '../support/redis.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

export const PROVIDER = { api: 'anthropic', base_url: 'http://127.0.0.1/never-called' };

/** Starts the API in this process, with no worker or maintenance tasks. It answers 503 only if its store fails fast. */
export async function startApi({ config = {}, redis, waitsForRedis = true } = {}) {
  const home = tempDir();
  const file = { providers: { main: PROVIDER }, defaults: { model: 'test-model' }, ...config };
  writeFileSync(join(home, 'sluice.toml'), stringify(file));
  const setup = loadSetup(readEnvironment({ HOME: home, PATH: process.env.PATH }, home));
  const { store, redis: server } = await startStore({ redis, waitsForRedis });
  await store.limits.publish(fleetLimitsOf(setup.config));
  const workspaces = workspacesOf(setup);
  const branches = new Branches(store.landings, workspaces);
  const branchChecker = new BranchChecker({ ...store, workspaces, branches, redact: setup.redact });
  const context = { config: setup.config, store, workspaces, branches, branchChecker };
  const app = await buildApp(context, TOKEN, silent);
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => {
    app.server.closeAllConnections();
    return app.close();
  });

  async function request(method, path, body, headers = {}) {
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json', ...headers },
      body: typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body,
    });
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: await response[isJson ? 'json' : 'text']() };
  }

  async function ok(method, path, body) {
    const { status, body: result } = await request(method, path, body);
    if (status >= 300) throw new Error(`${method} ${path} gave ${status}: ${JSON.stringify(result)}`);
    return result;
  }

  return {
    url,
    context,
    store,
    redis: server,
    request,
    get: (path) => ok('GET', path),
    post: (path, body) => ok('POST', path, body),
    /** Expects a 400, and returns its error details by pointer. */
    async issues(path, body) {
      const { status, body: result } = await request(body === undefined ? 'GET' : 'POST', path, body);
      if (status !== 400) throw new Error(`Expected 400 and got ${status}: ${JSON.stringify(result).slice(0, 500)}`);
      return Object.fromEntries(result.errors.map(({ pointer, detail }) => [pointer, detail]));
    },
  };
}

export const prompts = (count) => Array.from({ length: count }, (_, i) => ({ prompt: `Job ${i}` }));

/** Subscribes to events, and returns a function that waits for the first `count` of them. */
export async function subscribe({ url }, query = '', headers = {}) {
  const response = await fetch(`${url}/v1/events${query}`, {
    headers: { authorization: `Bearer ${TOKEN}`, ...headers },
  });
  const events = [];
  const parser = createParser({ onEvent: ({ id, event, data }) => events.push({ id, event, ...JSON.parse(data) }) });
  const sink = new WritableStream({ write: (text) => parser.feed(text) });
  // The stream breaks when the test ends and takes the server with it.
  response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(sink)
    .catch(() => {});
  return (count) => until(`${count} events`, () => events.length >= count && events.slice(0, count));
}

/** Starts a proxy to `redis` that can stall at a chosen command. */
export async function startRedisProxy(redis) {
  let pendingHold;
  const server = createServer((client) => {
    const upstream = connect(redis.socket);
    const cut = () => [client, upstream].forEach((end) => end.destroy());
    for (const end of [client, upstream]) end.on('error', cut).on('close', cut);
    let held = false;
    upstream.on('data', (bytes) => held || client.write(bytes));
    client.on('data', (bytes) => {
      if (held) return;
      if (!pendingHold?.pattern.test(bytes.toString())) return void upstream.write(bytes);
      held = true;
      pendingHold.resolve({ deliver: () => upstream.write(bytes), cut });
      pendingHold = undefined;
    });
  });
  const socket = join(tempDir(), 'link.sock');
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close());

  return {
    socket,
    url: `unix://${socket}`,
    /** Holds the next matching command. After that, nothing passes in either direction on its connection. */
    hold: (pattern) => new Promise((resolve) => (pendingHold = { pattern, resolve })),
  };
}
