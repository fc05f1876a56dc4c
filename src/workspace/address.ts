import { realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BadTarget, GitError } from './errors.ts';
import type { OperatorEnv } from './git/environment.ts';
import { Remote } from './git/remote.ts';

const SCHEMES = ['https:', 'http:', 'ssh:', 'git:', 'file:'];
/** `host:path` or `user@host:path`, which git takes for ssh. */
const SCP_LIKE = /^(\w[\w.+-]*@)?(\w[\w.-]*|\[[0-9a-f:]+\]):[^:-]/i;

const bad = (message: string) => new BadTarget('repo', message);

/** The one spelling of `repo` that is stored. Text that may hold a password is never repeated in an error. */
export async function normaliseRepo(repo: string, env: OperatorEnv): Promise<string> {
  if (/\p{Cc}/u.test(repo)) throw bad('The repository has a control character in its name. Remove it.');
  if (isAbsolute(repo)) return findRepository(repo, env);
  if (/^[\w+.-]*::/.test(repo)) {
    throw bad('Helper transports such as "ext::" run programs. Give a path, or an https, ssh or git URL.');
  }
  if (repo.includes('://')) {
    const url = checkUrl(repo);
    return url.protocol === 'file:' ? findRepository(pathOf(url), env) : repo.replace(/\/+$/, '');
  }
  if (/^[^/@]*:[^/]*@[^/]*:/.test(repo)) throw embeddedSecret();
  if (SCP_LIKE.test(repo)) return repo;
  throw bad(`"${repo}" is neither an absolute path nor a git URL. Give a full path, such as /srv/git/app.`);
}

function checkUrl(repo: string): URL {
  const url = URL.parse(repo);
  if (!url || !SCHEMES.includes(url.protocol) || !repo.startsWith(url.protocol)) {
    throw bad('The repository is not a valid https, http, ssh, git or file URL.');
  }
  // Hosts also take a token in place of the user name. No person's name is this long and has a digit.
  const holdsToken = url.protocol.startsWith('http') && /^(?=.*\d)[\w.-]{20,}$/.test(url.username);
  if (url.password || holdsToken) throw embeddedSecret();
  if (/^(-|%2d)/i.test(url.hostname) || /^(-|%2d)/i.test(url.username)) {
    throw bad('A host or user name cannot start with a dash.');
  }
  return url;
}

function embeddedSecret(): BadTarget {
  return bad('The URL holds a password or token, which would be stored and logged. Use a git credential helper.');
}

function pathOf(url: URL): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw bad('A file URL needs an absolute path and no host, as in file:///srv/git/app.');
  }
}

async function findRepository(given: string, env: OperatorEnv): Promise<string> {
  const path = await realpath(given).catch((error: NodeJS.ErrnoException) => {
    throw bad(`Cannot open ${given} (${error.code}). Give a path that exists on the machine where Sluice runs.`);
  });
  const question = ['rev-parse', '--is-inside-work-tree', '--is-bare-repository', '--absolute-git-dir', '--show-cdup'];
  const answer = await new Remote(path, env).ask(question);
  if (answer.code === undefined) throw new GitError(`Could not look at ${path}: ${answer.complaint}`);
  if (answer.code !== 0) throw bad(`${path} is not a git repository that Sluice can use: ${answer.complaint}`);

  const [inWorkTree, isBare, gitDir = '', up = ''] = answer.stdout.toString().split('\n');
  const top = inWorkTree === 'true' ? resolve(path, up) : gitDir;
  if (top !== path) throw bad(`${path} is a folder inside a repository. Give its top folder, ${top}.`);
  return isBare === 'false' && basename(path) === '.git' ? dirname(path) : path;
}
