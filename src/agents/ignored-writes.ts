import { posix } from 'node:path';
import { normalizeScope } from '../jobs/scope/scope.ts';
import type { JobSpec } from '../jobs/submission.ts';
import { truncate } from '../jobs/text.ts';
import { asObject, asString } from '../providers/json.ts';
import { diskPath, encodePath, hasRealParents, statOf } from '../workspace/files/disk.ts';
import type { OpenWorkspace } from './setup.ts';

const MAX_PATHS = 100;
const MAX_SCANNED_LINE_LENGTH = 4000;

/** These commands write text that the agent composed. A build's or a test's output is ignored on purpose. */
const WRITING_COMMAND = /^\s*(echo|printf|cat|tee|sed\s+-i|cp|mv)\s/;

/** The paths that tool calls name as files to write, in the built-in tools and in Claude Code's. */
export const writtenPathsIn = (calls: { input?: unknown }[]): string[] =>
  calls.flatMap(({ input }) => {
    const { path, file_path, notebook_path, command } = asObject(input);
    return typeof command === 'string' ? targetsOf(command) : [asString(path ?? file_path ?? notebook_path)];
  });

function targetsOf(command: string): string[] {
  return command.split(/[\n;]|&&|\|\|/).flatMap((whole) => {
    const line = whole.slice(-MAX_SCANNED_LINE_LENGTH);
    const [, program = ''] = WRITING_COMMAND.exec(whole) ?? [];
    const isRedirected = ['echo', 'printf', 'cat'].includes(program);
    const words = (isRedirected ? (/>([^>]*)$/.exec(line)?.[1] ?? '') : line).split('<<')[0]?.trim().split(/\s+/) ?? [];
    const target = isRedirected ? words[0] : words.at(-1);
    return program && target ? [target.replace(/^["']|["']$/g, '')] : [];
  });
}

export const describeIgnoredWrites = (paths: string[]): string | undefined =>
  paths.length === 0
    ? undefined
    : `Git ignores these files, so your changes to them will not land: ${truncate(paths.join(', '), 2000)}.`;

/** Finds the ignored files that an agent wrote in one workspace: those that a tool call or the job's scope names. */
export class IgnoredWrites {
  readonly #opened: OpenWorkspace;
  readonly #inScope: string[];
  readonly #since = Date.now();
  #paths: string[] = [];

  constructor(opened: OpenWorkspace, { scope }: JobSpec) {
    this.#opened = opened;
    this.#inScope = scope ? normalizeScope(scope).write : [];
  }

  get paths(): string[] {
    return this.#paths;
  }

  /** Call it after a snapshot. It drops files that are gone or no longer ignored, and returns the new ones. */
  async update(named: string[]): Promise<string[]> {
    const { workspace, shell } = this.#opened;
    const relative = [...named, ...this.#inScope].map((path) =>
      posix.relative(shell.root, posix.resolve(shell.root, path)),
    );
    const earlier = new Set(this.#paths);
    const ignored = [...new Set([...earlier, ...relative])].filter((path) => workspace.isIgnored(path));
    this.#paths = [];
    for (const path of ignored.slice(0, MAX_PATHS)) if (await this.#wasWritten(path)) this.#paths.push(path);
    return this.#paths.filter((path) => !earlier.has(path));
  }

  async #wasWritten(path: string): Promise<boolean> {
    const { root } = this.#opened.workspace;
    if (path.includes('\0') || !(await hasRealParents(root, encodePath(path)))) return false;
    return ((await statOf(diskPath(root, encodePath(path))))?.ctimeMs ?? 0) > this.#since;
  }
}
