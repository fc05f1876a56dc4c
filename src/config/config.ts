import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { BUILT_IN_SETTINGS, overlay, type Settings } from '../jobs/fields/settings.ts';
import { type ValidationIssue, validate } from '../jobs/validation.ts';
import { loadAgentFiles } from './agent-files/agent-files.ts';
import { profileIssues, withAbsoluteCommand, withBuiltInAgents } from './agents.ts';
import { type Environment, wholeNumber } from './environment.ts';
import { invalidFileError } from './file-issues.ts';
import { addOwnLogin } from './own-login.ts';
import { type Provider, resolveProviders, secretVariablesOf, unsetHeaderWarnings } from './providers.ts';
import { type Receiver, resolveReceivers } from './receivers.ts';
import { type AgentProfile, type ConfigFile, fileSchema } from './schema.ts';
import { SetupError } from './setup-error.ts';
import { readTextFile } from './text-file.ts';

export interface Config extends Omit<ConfigFile, 'providers' | 'agents' | 'defaults' | 'notify'> {
  max_concurrent: number;
  providers: Map<string, Provider>;
  agents: Map<string, AgentProfile>;
  receivers: Receiver[];
  defaults: Omit<Settings, 'provider' | 'model' | 'max_output_tokens'> & Partial<Settings>;
  /** Problems that did not stop the configuration from loading. They are logged at start-up. */
  warnings: string[];
}

const CAP_VARIABLE = 'CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS';

export function loadConfig({ configPath, variables }: Environment): Config {
  const text = readTextFile(configPath);
  if (text === undefined && variables.SLUICE_CONFIG) {
    throw new SetupError(`SLUICE_CONFIG names ${configPath}, which does not exist. Create it, or unset the variable.`);
  }
  const { notify, ...file } = parseFile(text ?? '', configPath);
  const providers = resolveProviders(file.providers, variables);
  const [onlyProvider] = providers.size === 1 ? providers.keys() : [];
  // The default output cap depends on a job's effort, so it is filled in at submission.
  const { max_output_tokens: _, ...builtIn } = BUILT_IN_SETTINGS;
  const fallbacks = { ...builtIn, provider: onlyProvider, model: variables.SLUICE_MODEL?.trim() };
  const home = variables.HOME ?? homedir();
  const models = new Set([...providers.values()].flatMap((provider) => Object.keys(provider.models)));
  const { profiles, warnings } = loadAgentFiles([home, dirname(configPath)], models);
  const tables = Object.entries(file.agents).map(
    ([name, profile]) => [name, withAbsoluteCommand(profile, dirname(configPath), home)] as const,
  );

  const config = {
    ...file,
    max_concurrent: file.max_concurrent ?? wholeNumber(CAP_VARIABLE, variables[CAP_VARIABLE] ?? '4', 1),
    providers,
    agents: withBuiltInAgents([...profiles, ...tables]),
    receivers: resolveReceivers(notify, variables),
    warnings: [...warnings, ...[...providers.values()].flatMap(unsetHeaderWarnings)],
    defaults: overlay<Config['defaults'], ConfigFile['defaults']>(fallbacks, file.defaults),
  };
  addOwnLogin(providers, config.agents, config.defaults);
  const issues = crossFieldIssues(config);
  if (issues.length > 0) throw invalidFileError(configPath, text ?? '', issues);
  return config;
}

function parseFile(text: string, path: string): ConfigFile {
  let table: unknown;
  try {
    table = parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's message quotes the lines nearby, where someone may have pasted a key.
    throw new SetupError(`${path}, line ${error.line}, column ${error.column}: ${error.message.split('\n')[0]}`);
  }
  const { value, issues } = validate(fileSchema, table);
  if (!issues) return value;
  throw invalidFileError(path, text, issues);
}

function crossFieldIssues({ providers, agents, defaults, sandbox, receivers, forges }: Config): ValidationIssue[] {
  const providerReferences = [
    [['defaults'], defaults] as const,
    ...[...agents].map(([name, it]) => [['agents', name], it] as const),
  ];
  const known = [...providers.keys()].join(', ') || 'none';
  const secrets = new Set([
    'SLUICE_TOKEN',
    'REDIS_URL',
    ...[...providers.values()].flatMap(secretVariablesOf),
    ...Object.values(forges).map(({ token_env }) => token_env),
    ...receivers.flatMap(({ url_env, secret_env }) => [url_env, secret_env]),
  ]);
  return [
    ...providerReferences
      .filter(([, { provider }]) => provider !== undefined && !providers.has(provider))
      .map(([at, { provider }]) => ({
        path: [...at, 'provider'],
        detail: `There is no provider "${provider}". Configured: ${known}`,
      })),
    ...[...agents].flatMap(([name, agent]) =>
      profileIssues(agent).map(({ path, detail }) => ({ path: ['agents', name, ...path], detail })),
    ),
    ...sandbox.pass_env
      .filter((name) => secrets.has(name))
      .map((name) => ({
        path: ['sandbox', 'pass_env'],
        detail: `Remove ${name}. It holds one of Sluice's secrets, which agents must not see`,
      })),
  ];
}

export const retentionMs = (config: Config): number => config.retention_days * 24 * 3600_000;
