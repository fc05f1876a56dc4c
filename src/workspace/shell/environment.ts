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

/** A version manager's shims look for their toolchains under HOME, and the private one has none. */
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

/** What every command of a shell starts with, before the job's own variables. */
export function cleanEnvironment(
  host: Host,
  passEnv: string[],
  folders: { home: string; temp: string },
): Record<string, string> {
  const locale = Object.keys(host.env).filter((name) => LOCALE.test(name));
  return {
    PATH: host.path.join(delimiter),
    HOME: folders.home,
    TMPDIR: folders.temp,
    // The JVM takes its home from the user database and ignores HOME.
    GRADLE_USER_HOME: join(folders.home, '.gradle'),
    // As root, tar would try to restore owners, which the sandbox forbids.
    TAR_OPTIONS: '--no-same-owner',
    ...NON_INTERACTIVE,
    ...versionManagers(host),
    ...pick(host.env, [...locale, ...CERTIFICATES, ...passEnv]),
  };
}

/** The certificates and toolchains that the clean environment points at, apart from PATH. */
export function pathsInEnvironment(host: Host): string[] {
  return Object.values({ ...versionManagers(host), ...pick(host.env, CERTIFICATES) });
}

function versionManagers({ env, home }: Host): Record<string, string> {
  const places = Object.entries(VERSION_MANAGERS).map(
    ([name, usual]) => [name, env[name] ?? join(home, usual)] as const,
  );
  return Object.fromEntries(places.filter(([, path]) => existsSync(path)));
}

function pick(env: NodeJS.ProcessEnv, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}
