import { hash, randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redact } from '../../config/secrets.ts';
import { fail } from '../../jobs/outcome.ts';
import { readInside } from '../tools/paths.ts';
import type { ToolUse } from './tools.ts';

const MAX_BYTES = 256 * 1024 * 1024;
/** The file lags behind the conversation by about 100 ms, and by far more on a busy machine. */
const WRITE_TIMEOUT_MS = 30_000;
const POLL_MS = 20;

/** The value of CLAUDE_CODE_PROJECT_DIR_NAME, which takes effect only if CLAUDE_CONFIG_DIR is set. */
export const PROJECT = 'sluice';

/** The folder of a project's sessions, as a `path` inside a `root` that the agent cannot replace with a symlink. */
export interface SessionFolder {
  root: string;
  path: string;
}

/** Whether a session's lines hold the results of all these calls. */
export const hasToolResults = (lines: readonly string[], calls: ToolUse[]): boolean =>
  calls.every(({ id }) => lines.findLast((line) => line.includes(`"tool_use_id":${JSON.stringify(id)}`)));

/** The session file of one run of Claude Code. Each run has its own, even within one job. */
export class SessionFile {
  /** Claude Code takes a session's id from the name of its file. */
  readonly id: string;
  readonly #folder: SessionFolder;
  /** The prefix that all session ids of this job share. */
  readonly #prefix: string;
  readonly #redact: Redact;

  constructor(folder: SessionFolder, jobId: string, redact: Redact) {
    const digest = hash('sha256', jobId);
    this.#prefix = `${digest.slice(0, 8)}-${digest.slice(8, 12)}`;
    this.id = this.#prefix + randomUUID().slice(this.#prefix.length);
    this.#folder = folder;
    this.#redact = redact;
  }

  /** Writes the saved session, after removing any that a dead worker left for the same job. */
  async restore(lines: readonly string[]): Promise<void> {
    const folder = join(this.#folder.root, this.#folder.path);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await this.#removeAll(this.#prefix);
    if (lines.length > 0)
      await writeFile(join(folder, `${this.id}.jsonl`), `${lines.join('\n')}\n`, { flag: 'wx', mode: 0o600 });
  }

  /** Reads the file's complete lines, with secrets redacted. */
  async lines(): Promise<string[]> {
    const text = (await readInside(this.#folder.root, join(this.#folder.path, `${this.id}.jsonl`), MAX_BYTES)) ?? '';
    return this.#redact(text).split('\n').slice(0, -1).filter(Boolean);
  }

  /** Like `lines`, but waits until the file has the results of `calls`. */
  async waitForToolResults(calls: ToolUse[]): Promise<string[]> {
    for (let waitedMs = 0; waitedMs < WRITE_TIMEOUT_MS; waitedMs += POLL_MS) {
      const lines = await this.lines();
      if (hasToolResults(lines, calls)) return lines;
      await sleep(POLL_MS);
    }
    return fail(
      'runner_failed',
      'Claude Code did not write its turn to its session file, so the turn cannot be saved. Check its version with `sluice doctor`.',
    );
  }

  remove(): Promise<void> {
    return this.#removeAll(this.id);
  }

  async #removeAll(prefix: string): Promise<void> {
    const folder = join(this.#folder.root, this.#folder.path);
    const names = (await readdir(folder).catch(() => [])).filter((name) => name.startsWith(prefix));
    await Promise.all(names.map((name) => rm(join(folder, name), { recursive: true, force: true, maxRetries: 3 })));
  }
}
