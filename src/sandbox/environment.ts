import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Host } from './host.ts';

const LOCALE = /^(LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;

const CERTIFICATES = [
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'NODE_EXTRA_CA_CERTS',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  'CARGO_HTTP_CAINFO',
  'NIX_SSL_CERT_FILE',
];

/** Without these, a build silently uses whichever version is on PATH, or finds none. */
export const TOOLCHAINS = ['JAVA_HOME', 'GOROOT', 'ANDROID_HOME', 'DOTNET_ROOT'];

/**
 * Version managers look for toolchains under HOME, and the private home has none. These variables name the real
 * folders.
 */
const VERSION_MANAGERS = {
  RUSTUP_HOME: '.rustup',
  PYENV_ROOT: '.pyenv',
  RBENV_ROOT: '.rbenv',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
};

const NON_INTERACTIVE = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
};

/** Builds the base environment for all commands of a shell. */
export function cleanEnvironment(
  host: Host,
  passEnv: string[],
  folders: { home: string; temp: string },
  jobEnv: Record<string, string>,
): Record<string, string> {
  const locale = Object.keys(host.env).filter((name) => LOCALE.test(name));
  const env: Record<string, string> = {
    PATH: host.path.join(delimiter),
    HOME: folders.home,
    TMPDIR: folders.temp,
    // Without the sandbox, the JVM finds the real home in the user database.
    GRADLE_USER_HOME: join(folders.home, '.gradle'),
    // As root, tar would try to restore owners, which the sandbox forbids.
    TAR_OPTIONS: '--no-same-owner',
    ...NON_INTERACTIVE,
    ...versionManagers(host),
    ...pick(host.env, [...locale, ...CERTIFICATES, ...TOOLCHAINS, ...passEnv]),
    ...jobEnv,
  };
  return { ...env, GRADLE_OPTS: withPrivateDaemons(env.GRADLE_OPTS, folders.temp) };
}

/**
 * Gradle registers its daemons next to its caches, and sends a build to any idle one over loopback. Another job's
 * daemon would build that job's files, which have the same path in its sandbox, so `verify` would check the wrong code.
 */
function withPrivateDaemons(gradleOptions: string | undefined, temp: string): string {
  return `${gradleOptions ?? ''} "-Dorg.gradle.daemon.registry.base=${join(temp, 'gradle-daemons')}"`.trimStart();
}

/** The certificates and toolchains that the clean environment points at, apart from PATH. */
export function pathsInEnvironment(host: Host): string[] {
  return Object.values({ ...versionManagers(host), ...pick(host.env, [...CERTIFICATES, ...TOOLCHAINS]) });
}

function versionManagers({ env, home }: Host): Record<string, string> {
  const roots = Object.entries(VERSION_MANAGERS).map(
    ([name, usual]) => [name, env[name] ?? join(home, usual)] as const,
  );
  return Object.fromEntries(roots.filter(([, path]) => existsSync(path)));
}

function pick(env: NodeJS.ProcessEnv, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}
