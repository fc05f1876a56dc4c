import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileOf, OUT_OF_SCOPE } from './model.ts';

export interface Commit {
  id: string;
  /** From the commit's `Sluice-Job` trailer. */
  jobId: string;
  files: string[];
  added: string[];
  removed: string[];
}

/** A user's repository, with a branch of their own and changes that they have not committed. */
export class Repository {
  readonly path: string;
  /** The result of `describe` before any job ran. */
  readonly initialState: string;
  isAway = false;

  constructor(path: string) {
    this.path = path;
    const [readme, shared] = [join(path, OUT_OF_SCOPE), join(path, fileOf('shared'))];
    mkdirSync(dirname(shared));
    for (const file of [readme, shared]) writeFileSync(file, 'Notes\n');
    this.#git('init', '--initial-branch=main');
    this.#git('add', '--all');
    this.#git('commit', '--message=Start');
    this.#git('branch', 'feature');
    appendFileSync(readme, 'Staged\n');
    this.#git('add', '--all');
    appendFileSync(shared, 'Not staged\n');
    this.initialState = this.describe();
  }

  /** Describes what Sluice must not change: the checkout, the index, and every ref except the result branches. */
  describe(results: string[] = []): string {
    const refs = this.#git('for-each-ref', '--format=%(refname) %(objectname)').split('\n');
    const others = refs.filter((ref) => !results.some((branch) => ref.startsWith(`refs/heads/${branch} `)));
    const checkout = [['status', '--porcelain', '--branch'], ['diff'], ['diff', '--cached']];
    return [...others, ...checkout.map((args) => this.#git(...args))].join('\n');
  }

  /** The commits that the branch adds to `main`, oldest first. */
  commitsOn(branch: string): Commit[] {
    const format = '--format=%x00%H %(trailers:key=Sluice-Job,valueonly,separator=%x2C)';
    const log = this.#git('log', '--ignore-missing', '--reverse', '--patch', '-U0', format, branch, '^main', '--');
    return log
      .split('\0')
      .slice(1)
      .map((entry) => {
        const all = (pattern: RegExp): string[] => [...entry.matchAll(pattern)].map(([, found = '']) => found);
        const [id = '', jobId = ''] = entry.split(/[ \n]/);
        const files = all(/^diff --git \S+ b\/(.*)$/gm);
        return { id, jobId, files, added: all(/^\+(?!\+\+ )(.*)$/gm), removed: all(/^-(?!-- )(.*)$/gm) };
      });
  }

  /** Moves the repository from its path for `ms`. */
  async takeAway(ms: number): Promise<void> {
    const elsewhere = `${this.path}-away`;
    this.isAway = true;
    renameSync(this.path, elsewhere);
    await sleep(ms);
    renameSync(elsewhere, this.path);
    this.isAway = false;
  }

  /** Moves a branch to `commit`, or deletes it. Returns false if a push holds its lock. */
  reset(branch: string, commit: string | undefined): boolean {
    const ref = `refs/heads/${branch}`;
    try {
      this.#git('update-ref', ...(commit ? [ref, commit] : ['-d', ref]));
      return true;
    } catch {
      return false;
    }
  }

  #git(...args: string[]): string {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
    const identity = ['-c', 'user.name=User', '-c', 'user.email=user@example.com'];
    return execFileSync('git', [...identity, ...args], { cwd: this.path, env, encoding: 'utf8', stdio: 'pipe' });
  }
}
