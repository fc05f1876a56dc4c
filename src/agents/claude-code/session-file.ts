import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redact } from '../../config/secrets.ts';
import { fail } from '../../jobs/outcome.ts';
import { readInside } from '../tools/paths.ts';
import type { ToolUse } from './tools.ts';

const MAX_BYTES = 256 * 1024 * 1024;
/** The file trails the conversation by about 100 ms, and by far more on a busy machine. */
const CATCH_UP_MS = 30_000;
const POLL_MS = 20;

/** Claude Code's configuration folder, as a path inside a folder that the agent cannot swap for a link. */
export interface ConfigFolder {
  root: string;
  path: string;
}

/** Whether a session's lines hold the results of all these calls. */
export const answers = (lines: readonly string[], calls: ToolUse[]): boolean =>
  calls.every(({ id }) => lines.findLast((line) => line.includes(`"tool_use_id":${JSON.stringify(id)}`)));

/** The file in which one run of Claude Code keeps its session. No two runs share one, even of the same job. */
export class SessionFile {
  /** For CLAUDE_CODE_PROJECT_DIR_NAME. */
  readonly project: string;
  readonly #root: string;
  readonly #projects: string;
  readonly #prefix: string;
  readonly #path: string;
  readonly #redact: Redact;

  constructor({ root, path }: ConfigFolder, ids: { job: string; session: string }, redact: Redact) {
    this.#prefix = `sluice-${ids.job}-`;
    this.project = this.#prefix + randomUUID().slice(0, 8);
    this.#root = root;
    this.#projects = join(root, path, 'projects');
    this.#path = join(path, 'projects', this.project, `${ids.session}.jsonl`);
    this.#redact = redact;
  }

  /** Also clears away what a dead worker left of the same job. */
  async restore(lines: readonly string[]): Promise<void> {
    await mkdir(join(this.#projects, this.project), { recursive: true, mode: 0o700 });
    const others = (await readdir(this.#projects)).filter((it) => it.startsWith(this.#prefix) && it !== this.project);
    await Promise.all(others.map((project) => this.remove(project)));
    if (lines.length > 0) await writeFile(join(this.#root, this.#path), `${lines.join('\n')}\n`, { flag: 'wx' });
  }

  /** Its whole lines, with secrets blanked. */
  async lines(): Promise<string[]> {
    const text = (await readInside(this.#root, this.#path, MAX_BYTES)) ?? '';
    return this.#redact(text).split('\n').slice(0, -1).filter(Boolean);
  }

  /** The same, once they hold the results of `calls`. */
  async linesThrough(calls: ToolUse[]): Promise<string[]> {
    for (let waitedMs = 0; waitedMs < CATCH_UP_MS; waitedMs += POLL_MS) {
      const lines = await this.lines();
      if (answers(lines, calls)) return lines;
      await sleep(POLL_MS);
    }
    return fail(
      'runner_failed',
      'Claude Code did not write its turn to its session file, so the turn cannot be saved. Check its version with `sluice doctor`.',
    );
  }

  remove(project = this.project): Promise<void> {
    return rm(join(this.#projects, project), { recursive: true, force: true, maxRetries: 3 });
  }
}
