import { type CommitSettings, parseAuthor } from '../../jobs/fields/commits.ts';
import { SigningError } from '../errors.ts';
import { IDENTITY, type OperatorEnv, operatorGit } from './environment.ts';
import type { Git, Variables } from './git.ts';
import { RepoConfig } from './repo-config.ts';

/** A signing program that takes longer is waiting for a passphrase or a touch that no one will give. */
const SIGNING_TIMEOUT_MS = 60_000;

/** Applies `[commits]` to the commits that go on a branch. */
export class Committer {
  readonly author: { name: string; email: string };
  readonly signs: boolean;
  readonly #hasAuthor: boolean;
  /** Reads the operator's git config, which names the key and the signing program. */
  readonly #git: Git;

  constructor({ author, sign }: CommitSettings, env: OperatorEnv) {
    this.author = author ? parseAuthor(author) : IDENTITY;
    this.signs = sign;
    this.#hasAuthor = author !== undefined;
    this.#git = operatorGit(env, 'network').with(env.GNUPGHOME ? { GNUPGHOME: env.GNUPGHOME } : {});
  }

  /** Writes a signed commit to `gitDir`, which no agent may be able to write to. Throws `SigningError`. */
  async commitSigned(gitDir: string, tree: string, parents: string[], message: string): Promise<string> {
    const git = this.#git.with({ GIT_DIR: gitDir, ...(await this.#identities()) });
    const args = ['commit-tree', '--gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree];
    const { code, stdout, errorText } = await git.tryRun(['-c', 'i18n.commitEncoding=UTF-8', ...args], {
      input: Buffer.from(message),
      timeoutMs: SIGNING_TIMEOUT_MS,
    });
    if (code !== 0) throw new SigningError(errorText);
    return stdout.toString().trim();
  }

  /** A forge checks a signature against the committer's address, so without `author` the key's owner is the committer. */
  async #identities(): Promise<Variables> {
    const { name, email } = this.author;
    const config = this.#hasAuthor ? undefined : await RepoConfig.read(this.#git, undefined);
    return {
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_COMMITTER_NAME: config?.get('user.name') ?? name,
      GIT_COMMITTER_EMAIL: config?.get('user.email') ?? email,
    };
  }
}
