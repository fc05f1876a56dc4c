import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import { GitError } from '../errors.ts';
import { decodePath, encodePath } from '../files/disk.ts';
import { type OperatorEnv, operatorGit, operatorVariables } from './environment.ts';
import { type Git, type GitOptions, type GitResult, gitError, joinRecords, type Variables } from './git.ts';
import { RepoConfig } from './repo-config.ts';

const LISTING_TIMEOUT_MS = 20_000;
const PUSH_TIMEOUT_MS = 5 * 60_000;
/** After a repository has not answered, its listings fail at once for this long. Otherwise each job would wait in turn. */
const SILENCE_MS = 2000;
/** Ends a download over HTTP that has stopped. A server may take this long to prepare a large pack. */
const STALLED_DOWNLOAD = { GIT_HTTP_LOW_SPEED_LIMIT: '1', GIT_HTTP_LOW_SPEED_TIME: '120' };
const NO_ANSWER = `The repository did not answer within ${LISTING_TIMEOUT_MS / 1000} s.`;
const TAGS = 'refs/tags/';

/** Overrides a local repository's config, which may allow a push to a branch that is checked out. */
const RECEIVE_PACK = 'git -c receive.denyCurrentBranch=refuse -c receive.autoGc=false receive-pack';

/** The repositories that have just failed to answer this process. */
const silentRepos = new Set<string>();

export interface RefListing {
  /** Object ids by full ref name. Annotated tags are peeled. */
  ids: Map<string, string>;
  /** Where each symbolic ref points. */
  symrefs: Map<string, string>;
  /** The branches that are known not to be checked out in any worktree. */
  notCheckedOut?: Set<string>;
}

/** A user's repository, at a path or a URL. Only `push` changes its refs. */
export class Remote {
  readonly repo: string;
  readonly isLocal: boolean;
  /**
   * Runs read-only commands in a local repository. In a partial clone they may download objects. Undefined for a URL.
   */
  readonly localGit: Git | undefined;
  /** The operator's variables for the user's own filters, which may need the network and credentials. */
  readonly variables: Variables;
  readonly #git: Git;
  readonly #networkGit: Git;
  #config: Promise<RepoConfig> | undefined;

  constructor(repo: string, env: OperatorEnv) {
    this.repo = repo;
    this.isLocal = isAbsolute(repo);
    this.variables = operatorVariables(env, 'network');
    this.#networkGit = operatorGit(env, 'network');
    this.#git = this.isLocal ? operatorGit(env, 'local') : this.#networkGit;
    this.localGit = this.isLocal ? this.gitIn(repo).with({ GIT_NO_REPLACE_OBJECTS: '1' }) : undefined;
  }

  /** The operator's git with their credentials, in `folder`. */
  gitIn(folder: string): Git {
    return this.#networkGit.with({}, folder);
  }

  config(): Promise<RepoConfig> {
    this.#config ??= RepoConfig.read(this.#networkGit, this.isLocal ? this.repo : undefined);
    return this.#config;
  }

  /** One line for each tag, with its object id and its ref, as in a `packed-refs` file. */
  async listTags(signal?: AbortSignal): Promise<string> {
    return formatTags(await this.#readRefs({ tags: true }, signal));
  }

  /** Does the work of `tip` and `listTags` with one listing. */
  async tipAndTags(branch: string, signal?: AbortSignal): Promise<{ tip: string | undefined; tags: string }> {
    const refs = await this.#readRefs({ branch, tags: true }, signal);
    return { tip: refs.get(encodePath(`refs/heads/${branch}`)), tags: formatTags(refs) };
  }

  /** Runs a read-only command in a local repository, without credentials and with a short timeout. */
  query(args: string[]): Promise<GitResult> {
    return this.#git.tryRun(['-C', this.repo, ...args], { timeoutMs: LISTING_TIMEOUT_MS });
  }

  list(signal?: AbortSignal): Promise<RefListing> {
    return this.#list([], signal);
  }

  async tip(branch: string, signal?: AbortSignal): Promise<string | undefined> {
    return (await this.#readRefs({ branch }, signal)).get(encodePath(`refs/heads/${branch}`));
  }

  /** Returns the tip of `branch`, and the refs that `reasonNotToPush` needs. */
  async inspect(branch: string): Promise<{ tip: string | undefined; listing: RefListing }> {
    const ref = `refs/heads/${branch}`;
    const listing = await (this.isLocal ? this.#inspectLocally(ref) : this.#list(['HEAD', ref]));
    return { tip: listing.ids.get(ref), listing };
  }

  /** Returns an error message if a push to `branch` could affect a checkout or another branch. */
  async reasonNotToPush(branch: string, { symrefs, notCheckedOut }: RefListing): Promise<string | undefined> {
    const ref = `refs/heads/${branch}`;
    const hint = 'Choose another branch, and merge it when the work is done.';
    if (symrefs.has(ref)) return `The branch "${branch}" is a symbolic ref to ${symrefs.get(ref)}. ${hint}`;
    if (!this.localGit) {
      // The protocol does not say whether a repository is bare, so its HEAD is assumed to be checked out.
      if (symrefs.get('HEAD') !== ref) return undefined;
      return `The branch "${branch}" is the HEAD of ${this.repo}, and may be checked out there. ${hint}`;
    }
    if (notCheckedOut?.has(ref)) return undefined;
    const worktrees = await this.localGit.text(['worktree', 'list', '--porcelain', '-z']);
    const checkedOut = worktrees
      .split('\0\0')
      .map((worktree) => worktree.split('\0'))
      .find((lines) => lines.includes(`branch ${ref}`));
    return (
      checkedOut && `The branch "${branch}" is checked out in ${checkedOut[0]?.slice('worktree '.length)}. ${hint}`
    );
  }

  /** Copies objects into `gitDir`. It updates no ref, and so takes no ref lock. */
  fetch(gitDir: string, ids: string[], signal: AbortSignal): Promise<GitResult> {
    const options = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--update-shallow'];
    const args = ['fetch', ...options, '--stdin', '--', this.repo];
    return this.#transfer(this.#git.with(STALLED_DOWNLOAD), gitDir, args, { input: joinRecords(ids, '\n'), signal });
  }

  /** Moves `branch` to `commit` if it is still at `from`. Without `from`, the branch must not exist. */
  push(gitDir: string, branch: string, from: string | undefined, commit: string): Promise<GitResult> {
    const ref = `refs/heads/${branch}`;
    const options = ['--porcelain', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
    options.push(`--force-with-lease=${ref}:${from ?? ''}`);
    if (this.isLocal) options.push(`--receive-pack=${RECEIVE_PACK}`);
    const args = ['push', ...options, '--', this.repo, `${commit}:${ref}`];
    return this.#transfer(this.#git, gitDir, args, { timeoutMs: PUSH_TIMEOUT_MS });
  }

  /**
   * Runs a fetch or a push. Either may take minutes, but a server sends its first packet at once. Git has no timeout for
   * that, so this looks for the packet in git's trace.
   */
  async #transfer(git: Git, gitDir: string, args: string[], options: GitOptions): Promise<GitResult> {
    if (this.isLocal) return git.with({ GIT_DIR: gitDir }).tryRun(args, options);
    const trace = join(gitDir, 'objects', `tmp_trace_${randomUUID()}`);
    const silence = new AbortController();
    const abortIfSilent = (packets: string) => /packet: +[\w-]+< /.test(packets) || silence.abort();
    const timer = setTimeout(
      () => void readFile(trace, 'latin1').then(abortIfSilent, () => silence.abort()),
      LISTING_TIMEOUT_MS,
    );
    const signal = options.signal ? AbortSignal.any([options.signal, silence.signal]) : silence.signal;
    try {
      return await git.with({ GIT_DIR: gitDir, GIT_TRACE_PACKET: trace }).tryRun(args, { ...options, signal });
    } catch (error) {
      if (!silence.signal.aborted) throw error;
      this.#recordSilence();
      return { code: undefined, stdout: Buffer.alloc(0), errorText: NO_ANSWER, overflowed: false };
    } finally {
      clearTimeout(timer);
      await rm(trace, { force: true });
    }
  }

  async #lsRemote(options: string[], patterns: string[], signal?: AbortSignal): Promise<Buffer> {
    if (silentRepos.has(this.repo)) throw new GitError(NO_ANSWER);
    const args = ['ls-remote', ...options, '--', this.repo, ...patterns];
    const result = await this.#git.tryRun(args, { signal, timeoutMs: LISTING_TIMEOUT_MS });
    if (result.code === 0) return result.stdout;
    if (!result.errorText.startsWith('timed out')) throw gitError(args, result);
    this.#recordSilence();
    throw new GitError(NO_ANSWER);
  }

  #recordSilence(): void {
    silentRepos.add(this.repo);
    setTimeout(() => silentRepos.delete(this.repo), SILENCE_MS).unref();
  }

  /** Returns object ids by full ref name, which is a byte string. Tags are not peeled. */
  async #readRefs(
    { branch, tags }: { branch?: string; tags?: boolean },
    signal?: AbortSignal,
  ): Promise<Map<string, string>> {
    const heads = branch === undefined ? [] : [`refs/heads/${branch}`];
    let listing: string;
    if (this.isLocal) {
      listing = await this.#forEachRef('%(objectname)\t%(refname)', tags ? [...heads, TAGS] : heads, signal);
    } else {
      const kinds = [...heads.map(() => '--heads'), ...(tags ? ['--tags'] : [])];
      const patterns = [...heads, ...(tags ? [`${TAGS}*`] : [])];
      listing = (await this.#lsRemote(['--refs', ...kinds], patterns, signal)).toString('latin1');
    }
    return new Map(Array.from(listing.matchAll(/^(\w+)\t([^\n]+)/gm), ([, id = '', ref = '']) => [ref, id]));
  }

  async #inspectLocally(ref: string): Promise<RefListing> {
    const format = '%(refname)\t%(objectname)\t%(symref)\t%(if)%(worktreepath)%(then)checked out%(end)';
    const lines = decodePath(await this.#forEachRef(format, [ref])).split('\n');
    const [, id, symref, checkedOut] = lines.map((line) => line.split('\t')).find(([name]) => name === ref) ?? [];
    return {
      ids: new Map(id ? [[ref, id]] : []),
      symrefs: new Map(symref ? [[ref, symref]] : []),
      // A branch that has no commit yet is not listed, but a worktree may still have it checked out.
      notCheckedOut: new Set(id && !checkedOut ? [ref] : []),
    };
  }

  /** Lists a local repository's refs, as a byte string. It takes one process, where `ls-remote` takes three. */
  async #forEachRef(format: string, patterns: string[], signal?: AbortSignal): Promise<string> {
    const args = ['for-each-ref', `--format=${format}`, ...patterns];
    // If the repository's `.git` is gone, git must not find a repository in a parent folder instead.
    const git = this.#git.with({ GIT_CEILING_DIRECTORIES: dirname(this.repo) });
    const result = await git.tryRun(['-C', this.repo, ...args], { signal, timeoutMs: LISTING_TIMEOUT_MS });
    if (result.code !== 0) throw gitError(args, result);
    return result.stdout.toString('latin1');
  }

  async #list(patterns: string[], signal?: AbortSignal): Promise<RefListing> {
    const listing: RefListing = { ids: new Map(), symrefs: new Map() };
    const output = (await this.#lsRemote(['--symref'], patterns, signal)).toString();
    for (const [, symref, value = '', name = ''] of output.matchAll(/^(ref: )?([^\t\n]+)\t([^\n]+)/gm)) {
      (symref ? listing.symrefs : listing.ids).set(name.replace(/\^\{\}$/, ''), value);
    }
    return listing;
  }
}

function formatTags(refs: Map<string, string>): string {
  const lines = [...refs].filter(([ref]) => ref.startsWith(TAGS)).map(([ref, id]) => `${id} ${ref}`);
  return joinRecords(lines, '\n');
}
