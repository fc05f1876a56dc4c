import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { startLiteLlm } from '../../bench/litellm.ts';
import { freePort, startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import * as install from './install.ts';

export const MODEL = 'smollm2';
export const CONTEXT_TOKENS = 4096;

const CHAT_TEMPLATE = fileURLToPath(new URL('chat-template.jinja', import.meta.url));

/** What llama.cpp logs when it has finished a call. It logs no timings for a call that it abandons. */
const FINISHED_CALL = /prompt eval time =.*?(\d+) tokens.*\n +eval time =.*?(\d+) tokens[^]*?n_tokens = (\d+)/g;

/** llama.cpp with one slot, for as long as the current test lasts. It can be killed, and started again on its port. */
export async function startModelServer() {
  const [llamaServer, model] = [install.llamaServer(), install.modelFile()];
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const args = [
    ['--model', model, '--ctx-size', `${CONTEXT_TOKENS}`, '--parallel', '1', '--temp', '0'],
    ['--jinja', '--chat-template-file', CHAT_TEMPLATE],
    ['--host', '127.0.0.1', '--port', `${port}`, '--offline', '--no-ui'],
  ].flat();
  const runs = [];
  const log = () => runs.map((run) => run.stderr()).join('');

  const server = {
    url,
    async start() {
      // By default its threads spin while they wait for each other, which wastes a busy machine's cores.
      runs.push(startProcess(llamaServer, args, { env: { HOME: tempDir(), OMP_WAIT_POLICY: 'passive' } }));
      await untilHealthy(runs.at(-1), `${url}/health`);
    },
    kill: () => runs.at(-1).stop('SIGKILL'),
    /** The server's own count of each finished call, in Sluice's terms. */
    calls: () =>
      [...log().matchAll(FINISHED_CALL)].map((match) => {
        const [input, output, inContext] = match.slice(1).map(Number);
        // The last token of a reply is never fed back, so the context lacks it.
        const cached = inContext + 1 - input - output;
        return { input_tokens: input, cache_read_tokens: cached, cache_write_tokens: 0, output_tokens: output };
      }),
  };
  await server.start();
  return server;
}

/** LiteLLM in front of `modelServer`, for as long as the current test lasts. */
export async function startGateway(modelServer, { requestsPerMinute }) {
  const params = {
    model: `openai/${MODEL}`,
    api_base: `${modelServer.url}/v1`,
    api_key: 'unused',
    rpm: requestsPerMinute,
  };
  const gateway = await startLiteLlm(install.litellm(), { name: MODEL, params }, new AbortController().signal);
  onTestFinished(() => gateway.stop());
  return gateway;
}

function untilHealthy(child, url) {
  const isHealthy = async () => {
    if (child.hasExited()) throw new Error(`The server for ${url} ended:\n${child.stderr()}`);
    return (await fetch(url).catch(() => {}))?.ok;
  };
  return until(`${url} to answer`, isHealthy, 300);
}
