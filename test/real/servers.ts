import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { freePort, startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import * as install from './install.ts';

export const MODEL = 'smollm2';
export const CONTEXT_TOKENS = 4096;

const CHAT_TEMPLATE = fileURLToPath(new URL('chat-template.jinja', import.meta.url));
const GATEWAY_KEY = 'sk-made-up-key-for-litellm';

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

/** LiteLLM in front of `modelServer`, for as long as the current test lasts. It retries nothing, so Sluice sees each error. */
export async function startGateway(modelServer, { requestsPerMinute }) {
  const home = tempDir();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const deployment = {
    model: `openai/${MODEL}`,
    api_base: `${modelServer.url}/v1`,
    api_key: 'unused',
    rpm: requestsPerMinute,
    max_retries: 0,
  };
  const config = {
    model_list: [{ model_name: MODEL, litellm_params: deployment }],
    router_settings: { num_retries: 0, optional_pre_call_checks: ['enforce_model_rate_limits'] },
    general_settings: { master_key: GATEWAY_KEY },
  };
  writeFileSync(join(home, 'litellm.yaml'), stringify(config));

  const args = ['--config', 'litellm.yaml', '--host', '127.0.0.1', '--port', `${port}`];
  const env = {
    HOME: home,
    PYTHONUNBUFFERED: '1',
    LITELLM_TELEMETRY_DISABLED: 'True',
    // Without these, LiteLLM downloads its tables at start-up, and reads any .env file above its own folder.
    LITELLM_LOCAL_MODEL_COST_MAP: 'True',
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
    LITELLM_MODE: 'PRODUCTION',
  };
  const child = startProcess(install.litellm(), args, { cwd: home, env });
  await untilHealthy(child, `${url}/health/liveliness`);
  return {
    url,
    key: GATEWAY_KEY,
    /** The HTTP status of each model call so far, from its access log. */
    statuses: () => [...child.stdout().matchAll(/"POST \S+ HTTP\/1.1" (\d+)/g)].map(([, status]) => Number(status)),
  };
}

function untilHealthy(child, url) {
  const isHealthy = async () => {
    if (child.hasExited()) throw new Error(`The server for ${url} ended:\n${child.stderr()}`);
    return (await fetch(url).catch(() => {}))?.ok;
  };
  return until(`${url} to answer`, isHealthy, 300);
}
