import { GitError, InvalidTarget } from './errors.ts';
import type { OperatorEnv } from './git/environment.ts';
import type { Git } from './git/git.ts';
import { type RefListing, Remote } from './git/remote.ts';
import type { Target } from './types.ts';
import type { WorkAreas } from './work-areas.ts';

/** How long a submission may wait for history to be fetched, when no ref of a URL names its base. */
const SEARCH_TIMEOUT_MS = 40_000;
/** A file name may have 255 bytes, and git adds ".lock". */
const MAX_PART_BYTES = 250;

export interface Resolver {
  env: OperatorEnv;
  git: Git;
  workAreas: WorkAreas;
}

export async function resolveTarget(
  { env, git, workAreas }: Resolver,
  { base = 'HEAD', branch, ...request }: { repo: string; base?: string; branch: string },
): Promise<Target> {
  const repo = await workAreas.normalise(request.repo);
  await checkBranchName(git, branch);

  const remote = new Remote(repo, env);
  const listing = await remote.list().catch((error: unknown) => {
    if (!(error instanceof GitError)) throw error;
    throw new InvalidTarget(
      'repo',
      `Cannot read ${repo}. Check the address, and Sluice's credentials. ${error.message}`,
    );
  });
  if (listing.ids.size === 0) throw new InvalidTarget('repo', `${repo} has no commits. Create a first commit in it.`);

  const refusal = nameCollision(listing, branch) ?? (await remote.reasonNotToPush(branch, listing));
  if (refusal) throw new InvalidTarget('branch', refusal);

  let commit: string | undefined;
  if (/^[^-^\p{Cc}]\P{Cc}*$/u.test(base)) {
    commit = remote.isLocal ? await findLocally(remote, base) : await findAtUrl(workAreas, repo, listing, base);
  }
  if (!commit) {
    throw new InvalidTarget('base', `"${base}" is not a commit in ${repo}. Use a branch, a tag or a commit id.`);
  }
  return { repo, base_commit: commit, branch };
}

async function checkBranchName(git: Git, branch: string): Promise<void> {
  const isValid =
    !/^(-|refs\/|HEAD$|@$)|\p{Cc}/u.test(branch) &&
    branch.isWellFormed() &&
    branch.split('/').every((part) => Buffer.byteLength(part) <= MAX_PART_BYTES) &&
    (await git.tryRun(['check-ref-format', `refs/heads/${branch}`])).code !== 1;
  if (!isValid) {
    throw new InvalidTarget('branch', `"${branch}" is not a valid branch name. Use a name such as sluice/fix-login.`);
  }
}

/** Git stores a branch as a file, so the branches `a` and `a/b` cannot both exist. */
function nameCollision({ ids }: RefListing, branch: string): string | undefined {
  const ref = `refs/heads/${branch}`;
  const other = [...ids.keys()].find((name) => name.startsWith(`${ref}/`) || ref.startsWith(`${name}/`));
  const name = other?.slice('refs/heads/'.length);
  return name && `The branch name "${branch}" conflicts with the existing branch "${name}". Choose another name.`;
}

const revParseArgs = (revision: string) => [
  'rev-parse',
  '--verify',
  '--quiet',
  '--end-of-options',
  `${revision}^{commit}`,
];

async function findLocally(remote: Remote, base: string): Promise<string | undefined> {
  const { code, stdout } = await remote.query(revParseArgs(base));
  return code === 0 ? stdout.toString().trim() : undefined;
}

async function findAtUrl(
  workAreas: WorkAreas,
  repo: string,
  { ids }: RefListing,
  base: string,
): Promise<string | undefined> {
  const [, name = '', steps = ''] = /^([^~^]*)(.*)$/s.exec(base) ?? [];
  // Search in git's own order. Then try `origin/NAME` as the branch NAME, since a clone would call it that.
  const refs = ['', 'refs/', 'refs/tags/', 'refs/heads/', 'refs/remotes/'].map((prefix) => prefix + name);
  refs.push(name.replace(/^origin\/(?=HEAD$)/, '').replace(/^origin\//, 'refs/heads/'));
  const named = refs.map((ref) => ids.get(ref)).find(Boolean);
  if (named && !steps) return named;
  if (!named && !/^[0-9a-f]{4,64}$/i.test(name)) return undefined;

  const [anyId = ''] = ids.values();
  const id = named ?? name.toLowerCase();
  const signal = AbortSignal.timeout(SEARCH_TIMEOUT_MS);
  try {
    return await workAreas.withMirrored(repo, anyId, async ({ objects, mirror }) => {
      await (id.length === anyId.length ? mirror.fetch(id, signal) : mirror.fetchBranchesAndTags(signal));
      return objects.git.text(revParseArgs(id + steps));
    });
  } catch (error) {
    if (signal.aborted) {
      throw new InvalidTarget('base', `Fetching ${repo} to find "${base}" took too long. Use a branch or a tag.`);
    }
    if (error instanceof GitError) return undefined;
    throw error;
  }
}
