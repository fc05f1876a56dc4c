import { Git, type Variables } from './git.ts';

export type OperatorEnv = Readonly<Record<string, string | undefined>>;

export const IDENTITY = { name: 'Sluice', email: 'sluice@localhost' };

/**
 * The variables that locate the operator's git config. A local repository's hooks see them, so none may hold a secret.
 */
const CONFIG_VARIABLES = /^(HOME|USER|LOGNAME|TMPDIR|XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/;

const NETWORK_VARIABLES = [
  /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/,
  /^(SSH_AUTH_SOCK|GIT_SSH|GIT_SSH_COMMAND|GIT_SSH_VARIANT|KRB5CCNAME)$/,
  /^((https?|all|no)_proxy|GIT_PROXY_\w+)$/i,
  /^(GIT_SSL_\w+|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE)$/,
  // Credential helpers, and the keyrings behind them.
  /^(GIT_ASKPASS|GCM_\w+|GH_(TOKEN|ENTERPRISE_TOKEN|HOST|CONFIG_DIR)|GITHUB_TOKEN|GITLAB_TOKEN)$/,
  /^(DBUS_SESSION_BUS_ADDRESS|XDG_(RUNTIME_DIR|CACHE_HOME))$/,
];

/** These settings override the operator's config. Git does not pass them to the remote repository. */
const TRANSFER_SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'protocol.version=2',
  'gc.auto=0',
  'maintenance.auto=false',
  'fetch.writeCommitGraph=false',
];

/** Git for Sluice's own folders. It ignores system and user config, so it behaves the same on every machine. */
export function privateGit(env: OperatorEnv): Git {
  return new Git({
    ...baseVariables(env),
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_ATTR_NOSYSTEM: '1',
    GIT_AUTHOR_NAME: IDENTITY.name,
    GIT_AUTHOR_EMAIL: IDENTITY.email,
    GIT_COMMITTER_NAME: IDENTITY.name,
    GIT_COMMITTER_EMAIL: IDENTITY.email,
  });
}

/** Git for accessing a user's repository. It uses the operator's config and never prompts. */
export function operatorGit(env: OperatorEnv, transport: 'local' | 'network'): Git {
  const options = TRANSFER_SETTINGS.flatMap((setting) => ['-c', setting]);
  return new Git(operatorVariables(env, transport), '/', options);
}

export function operatorVariables(env: OperatorEnv, transport: 'local' | 'network'): Variables {
  const allowed = transport === 'local' ? [CONFIG_VARIABLES] : [CONFIG_VARIABLES, ...NETWORK_VARIABLES];
  const passed: Variables = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && allowed.some((pattern) => pattern.test(name))) passed[name] = value;
  }
  return {
    ...passed,
    ...baseVariables(env),
    GIT_ALLOW_PROTOCOL: 'file:git:ssh:http:https',
    GIT_TERMINAL_PROMPT: '0',
    GCM_INTERACTIVE: 'never',
    SSH_ASKPASS_REQUIRE: 'never',
  };
}

/** Sluice parses some of git's messages, so they must be in English. */
function baseVariables(env: OperatorEnv): Variables {
  return { PATH: env.PATH ?? '/usr/local/bin:/usr/bin:/bin', LC_ALL: 'C' };
}
