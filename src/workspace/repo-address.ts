import { realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GitError, InvalidTarget } from './errors.ts';
import type { OperatorEnv } from './git/environment.ts';
import { Remote } from './git/remote.ts';

const SCHEMES = ['https:', 'http:', 'ssh:', 'git:', 'file:'];
/** `host:path` or `user@host:path`, which git treats as an ssh address. */
const SCP_LIKE = /^(\w[\w.+-]*@)?(\w[\w.-]*|\[[0-9a-f:]+\]):[^:-]/i;

const invalidRepo = (message: string) => new InvalidTarget('repo', message);

/** Returns the canonical form of `repo`. Errors never quote an address that may contain a password. */
export async function normaliseRepo(repo: string, env: OperatorEnv): Promise<string> {
  if (/\p{Cc}/u.test(repo)) throw invalidRepo('The repository has a control character in its name. Remove it.');
  if (isAbsolute(repo)) return findRepository(repo, env);
  if (/^[\w+.-]*::/.test(repo)) {
    throw invalidRepo('Helper transports such as "ext::" run programs. Use a path, or an https, ssh or git URL.');
  }
  if (repo.includes('://')) {
    const url = checkUrl(repo);
    return url.protocol === 'file:' ? findRepository(pathOf(url), env) : repo.replace(/\/+$/, '');
  }
  if (/^[^/@]*:[^/]*@[^/]*:/.test(repo)) throw secretInUrl();
  if (SCP_LIKE.test(repo)) return repo;
  throw invalidRepo(`"${repo}" is neither an absolute path nor a git URL. Use a full path, such as /srv/git/app.`);
}

function checkUrl(repo: string): URL {
  const url = URL.parse(repo);
  if (!url || !SCHEMES.includes(url.protocol) || !repo.startsWith(url.protocol)) {
    throw invalidRepo('The repository is not a valid https, http, ssh, git or file URL.');
  }
  // Git hosts also accept a token as the user name. A long name with a digit is assumed to be one.
  const holdsToken = url.protocol.startsWith('http') && /^(?=.*\d)[\w.-]{20,}$/.test(url.username);
  if (url.password || holdsToken) throw secretInUrl();
  if (/^(-|%2d)/i.test(url.hostname) || /^(-|%2d)/i.test(url.username)) {
    throw invalidRepo('A host or user name cannot start with a dash.');
  }
  return url;
}

function secretInUrl(): InvalidTarget {
  return invalidRepo(
    'The URL contains a password or token, which would be stored and logged. Use a git credential helper.',
  );
}

function pathOf(url: URL): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw invalidRepo('A file URL needs an absolute path and no host, as in file:///srv/git/app.');
  }
}

async function findRepository(requested: string, env: OperatorEnv): Promise<string> {
  const path = await realpath(requested).catch((error: NodeJS.ErrnoException) => {
    throw invalidRepo(
      `Cannot open ${requested} (${error.code}). Use a path that exists on the machine where Sluice runs.`,
    );
  });
  const args = ['rev-parse', '--is-inside-work-tree', '--is-bare-repository', '--absolute-git-dir', '--show-cdup'];
  const result = await new Remote(path, env).query(args);
  if (result.code === undefined) throw new GitError(`Could not read ${path}: ${result.errorText}`);
  if (result.code !== 0) throw invalidRepo(`${path} is not a git repository that Sluice can use: ${result.errorText}`);

  const [inWorkTree, isBare, gitDir = '', up = ''] = result.stdout.toString().split('\n');
  const top = inWorkTree === 'true' ? resolve(path, up) : gitDir;
  if (top !== path) throw invalidRepo(`${path} is a folder inside a repository. Use its top folder, ${top}.`);
  return isBare === 'false' && basename(path) === '.git' ? dirname(path) : path;
}
