import type { CommandResult } from './types.ts';

export interface Isolation {
  sandboxed: boolean;
  network: boolean;
}

interface Hint {
  symptom: RegExp;
  appliesTo: (isolation: Isolation) => boolean;
  text: string;
}

/** Matches the messages of curl, cargo, npm, pip, Go and the JVM. */
const NO_CONNECTION =
  /Could not resolve host|ENOTFOUND|EAI_AGAIN|Failed to establish a new connection|dial tcp|UnknownHostException/;
/** Matches the messages of Maven, Gradle, pip and npm. The registry may have answered without the package. */
const NO_DOWNLOAD = /Could not transfer artifact|Could not (GET|HEAD) '|No matching distribution|code E40[134]\b/;
const DOWNLOAD_FAILED = new RegExp(`${NO_CONNECTION.source}|${NO_DOWNLOAD.source}`);

/** The texts are fixed, so that a command cannot use them to learn what the worker has. */
const HINTS: Hint[] = [
  {
    symptom: /Read-only file system|\bEROFS\b|Could not create local repository/i,
    appliesTo: ({ sandboxed }) => sandboxed,
    text: 'Commands can write only to the workspace, $HOME, /tmp and the folders in sandbox.cache_paths.',
  },
  {
    symptom: DOWNLOAD_FAILED,
    appliesTo: ({ network }) => !network,
    text: 'Commands have no network, because sandbox.network is false.',
  },
  {
    symptom: DOWNLOAD_FAILED,
    appliesTo: ({ network }) => network,
    text: "If downloads need a proxy, a mirror or a login, the worker's settings must be named in sandbox.pass_env or sandbox.home_files.",
  },
  {
    symptom: /\b[A-Z][A-Z\d_]{2,80}\W{1,3}(unbound variable|(environment variable )?(is not|must be) set)/,
    appliesTo: () => true,
    text: "Commands get a clean environment. The worker's variables must be named in sandbox.pass_env.",
  },
];

/**
 * Appends a hint about the setting that may have caused a failure, since the command often works in the user's
 * terminal.
 */
export function withHint(result: CommandResult, isolation: Isolation): CommandResult {
  if (result.exitCode === 0) return result;
  const hint = HINTS.find(({ symptom, appliesTo }) => appliesTo(isolation) && symptom.test(result.output));
  return hint ? { ...result, output: `${result.output.trimEnd()}\n[Sluice: ${hint.text}]\n` } : result;
}
