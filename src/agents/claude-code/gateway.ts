import { fail } from '../../jobs/outcome.ts';
import { asObjects, asString, type Json } from '../../providers/json.ts';
import type { RunnerContext } from '../runner.ts';
import { type GatewayEndpoint, type ProgramHooks, withGateway } from '../with-gateway.ts';
import type { SessionCheckpointer } from './checkpointer.ts';
import { Cli } from './cli.ts';
import { saveFinishedRun } from './finish.ts';
import type { ToolUse } from './tools.ts';
import type { Turn } from './turn-hook.ts';

/** The gateway holds a request until the gate admits it, and Claude Code must not time out first. */
const REQUEST_TIMEOUT_MS = '1800000';

const MODEL_VARIABLES = [
  'ANTHROPIC_DEFAULT_HAIKU_MODEL',
  'ANTHROPIC_DEFAULT_SONNET_MODEL',
  'ANTHROPIC_DEFAULT_OPUS_MODEL',
  'CLAUDE_CODE_SUBAGENT_MODEL',
];

/**
 * Cleared for Claude Code. If set by a job's `env` or by `pass_env`, they would bypass the gateway or add a credential.
 */
const BYPASS_VARIABLES = [
  'ANTHROPIC_API_KEY',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'CLAUDE_CODE_USE_BEDROCK',
  'CLAUDE_CODE_USE_VERTEX',
  'CLAUDE_CODE_USE_FOUNDRY',
];

/** Runs Claude Code once, with the gateway as its provider. */
export async function runThroughGateway(context: RunnerContext, checkpointer: SessionCheckpointer): Promise<void> {
  const { spec, gate, caller, save, redact } = context;
  const { api } = gate.describe(caller);
  if (api !== 'anthropic') {
    fail(
      'invalid_request',
      `Claude Code needs a provider with api = "anthropic", but "${spec.provider}" has "${api}". Change the job's provider.`,
    );
  }
  const cli = await Cli.prepare(context, checkpointer, redact);

  const hooks: ProgramHooks = {
    canResume: true,
    setsEffort: true,
    beforeCall: async ({ body, isMainThread }) =>
      isMainThread ? checkpointer.afterTools(cli.file, lastCallsIn(body)) : {},
  };
  // Scoped jobs checkpoint in the turn hook. Once a request reaches the gateway, it is too late to add what was undone.
  async function enforceScope({ calls, isMainThread }: Turn): Promise<string | undefined> {
    if (!isMainThread) return undefined;
    await save(await checkpointer.afterTools(cli.file, calls));
    return checkpointer.takeNote();
  }

  const { exit, last } = await withGateway(context, hooks, async (endpoint) => ({
    exit: await cli.run({
      // Load no settings files: a repository's could name another provider, or run hooks.
      args: ['--setting-sources', ''],
      env: { ...environmentOf(context, endpoint), CLAUDE_CONFIG_DIR: cli.privateConfig },
      signal: endpoint.signal,
      onTurn: spec.scope && enforceScope,
    }),
    last: endpoint.last(),
  }));
  if (last.refusal && exit.result?.is_error) fail(last.refusal.reason, last.refusal.message);
  await saveFinishedRun(context, checkpointer, cli, exit, redact);
}

/** The tool calls of the last reply in a request's history. */
function lastCallsIn(body: Json): ToolUse[] {
  const reply = asObjects(body.messages).findLast(({ role }) => role === 'assistant');
  return asObjects(reply?.content)
    .filter(({ type }) => type === 'tool_use')
    .map(({ id, name, input }) => ({ id: asString(id), name: asString(name), input }));
}

function environmentOf({ spec, gate, caller }: RunnerContext, { url, token }: GatewayEndpoint): Record<string, string> {
  const { contextTokens } = gate.describe(caller);
  const noProxy = [spec.env?.no_proxy ?? spec.env?.NO_PROXY, 'localhost,127.0.0.1'].filter(Boolean).join(',');
  return {
    ...Object.fromEntries(BYPASS_VARIABLES.map((name) => [name, ''])),
    // The job's model is the only one whose limits and prices are known.
    ...Object.fromEntries(MODEL_VARIABLES.map((name) => [name, spec.model])),
    ...(contextTokens && { CLAUDE_CODE_MAX_CONTEXT_TOKENS: `${contextTokens}` }),
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_AUTH_TOKEN: token,
    // Stops settings files from overriding the two variables above, and hides the token from the agent's commands.
    CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
    NO_PROXY: noProxy,
    no_proxy: noProxy,
    API_TIMEOUT_MS: REQUEST_TIMEOUT_MS,
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: REQUEST_TIMEOUT_MS,
    API_FORCE_IDLE_TIMEOUT: '0',
  };
}
