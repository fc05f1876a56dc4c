import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/client.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { wait as waitTool } from '../../src/mcp/tools/wait.ts';
import { batchIdIn } from '../cli/support.ts';
import { BIN, startSluice } from '../support/daemon.ts';
import { freePort } from '../support/processes.ts';
import { latch, simulateTasks } from '../support/tasks.ts';
import { connect } from './support.ts';

/** The listing is in every prompt of the lead agent, so it must stay near 3,600 tokens. */
const MAX_LISTING_LENGTH = 14_500;

test('the server lists its tools without a daemon, finds one later, and waits through its restart', async () => {
  const SLUICE_PORT = `${await freePort()}`;
  const env = { SLUICE_PORT, SLUICE_TOKEN: '' };
  const sluice = await startSluice(await simulateTasks({}), { workers: 0, start: false, env });
  const variables = { SLUICE_PORT, SLUICE_DATA_DIR: sluice.dataDir };
  const { client, call, wait, refused } = await connect(sluice.home, variables);

  const { tools } = await client.listTools();
  const readers = tools.filter(({ annotations }) => annotations.readOnlyHint);
  expect(readers.map(({ name }) => name)).toEqual(['wait', 'results', 'read', 'failures', 'flags']);
  const closed = tools.filter(({ annotations }) => !annotations.readOnlyHint && annotations.openWorldHint !== true);
  expect(closed.map(({ name }) => name)).toEqual(['cancel']);
  expect(JSON.stringify(tools).length).toBeLessThan(MAX_LISTING_LENGTH);
  const batch = { jobs: [{ prompt: 'There is no worker, so this waits.' }] };
  expect(await refused('submit', batch)).toMatch(/^No daemon answers at .* Start one with `sluice serve`/);

  await sluice.start();
  const tokenFile = join(sluice.dataDir, 'token');
  const token = readFileSync(tokenFile);
  writeFileSync(tokenFile, 'another-token');
  expect(await refused('submit', batch)).toMatch(/rejected the token\. Set SLUICE_TOKEN/);
  writeFileSync(tokenFile, token);
  expect(await refused('submit', { ...batch, final_verify: 'true' })).toMatch(/not in a git checkout.* pass `repo`/);
  const id = batchIdIn(await call('submit', batch));

  const [reached, lost] = [latch(), latch()];
  const onprogress = ({ message }) => (message.includes('not answering') ? lost : reached).open();
  const waiting = wait(id, { onprogress });
  await reached.opened;
  await sluice.server.stop('SIGKILL');
  await lost.opened;
  await sluice.start();

  await stopsWaitingWhenCancelled(variables, sluice.home, id);
  await endsWithItsInput(variables, sluice.home, id);
  expect(await call('submit', batch)).toContain(id);
  await call('cancel', { id });
  expect(await waiting).toContain(`${id}: cancelled`);
});

/** Calls the tool directly, because MCP sends no response to a cancelled call. */
async function stopsWaitingWhenCancelled(env, cwd, id) {
  const lead = new AbortController();
  const client = createClient(readEnvironment(env, cwd));
  const context = { client, cwd, signal: lead.signal, report: () => lead.abort() };
  await expect(waitTool.call({ id, timeout_seconds: 3600 }, context)).rejects.toThrow('aborted');
}

/** Starts the server directly, because the SDK's client would kill a server that fails to exit. */
async function endsWithItsInput(env, cwd, id) {
  const params = { name: 'wait', arguments: { id, timeout_seconds: 3600 } };
  const input = `not json\n${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`;
  const ending = await execa(process.execPath, [BIN, 'mcp'], { cwd, env, extendEnv: false, input });
  expect(ending).toMatchObject({ exitCode: 0, stdout: '', stderr: expect.stringMatching(/^sluice: .*JSON/) });
}
