import { join } from 'node:path';

const IN_HOME = [
  // Keys and passwords
  ['.ssh', '.gnupg', '.password-store', '.netrc', '.git-credentials', '.gitconfig', '.local/share/keyrings', '.pki'],
  // Most newer tools keep their tokens here: gh, gcloud, rclone, browsers
  ['.config', '.env', '.mozilla'],
  // Clouds and databases
  ['.aws', '.azure', '.oci', '.kube', '.docker', '.terraform.d', '.vault-token', '.s3cfg', '.pgpass', '.my.cnf'],
  // Agents
  ['.claude', '.claude.json', '.codex', '.gemini', '.cursor', '.local/share/opencode', '.cache/huggingface/token'],
  // Package registries
  ['.npmrc', '.yarnrc', '.yarnrc.yml', '.pypirc', '.gem/credentials', '.m2', '.gradle'],
  ['.cargo/credentials', '.cargo/credentials.toml'],
  // Where people export keys, and where they have typed them
  ['.profile', '.bashrc', '.bash_profile', '.bash_history', '.zshrc', '.zshenv', '.zprofile', '.zsh_history'],
].flat();

/** Readable by a worker that runs as root, even with no capabilities. */
const IN_SYSTEM = ['/etc/shadow', '/etc/shadow-', '/etc/gshadow', '/etc/gshadow-', '/etc/ssl/private', '/etc/ssh'];

/** A read-only mount does not stop a program from connecting to a socket, so these must not be there at all. */
const SOCKETS = ['/run', '/var/run', '/var/tmp'];

/** The well-known locations of credentials and sockets, which the sandbox hides. */
export function sensitivePaths(homes: string[]): string[] {
  return [...homes.flatMap((home) => IN_HOME.map((path) => join(home, path))), ...IN_SYSTEM, ...SOCKETS];
}
