import { once } from 'node:events';
import { Readable } from 'node:stream';
import { killGroup } from '../process/start.ts';
import { GitError } from '../workspace/errors.ts';
import type { Git } from '../workspace/git/git.ts';
import type { Workspaces } from '../workspace/types.ts';
import type { ResultTarget } from './jobs.ts';
import { fetchResultRange } from './result-range.ts';

const FORMATS = { patch: ['--patch', '--binary'], stat: ['--stat=120,90'] };

/** Passes the batch's whole change to `send` as a stream, which can be read until `send` resolves. */
export function streamDiff(
  workspaces: Workspaces,
  target: ResultTarget,
  format: keyof typeof FORMATS,
  send: (diff: Readable) => Promise<unknown>,
): Promise<void> {
  return workspaces.withMirrored(target, async (area) => {
    const range = await fetchResultRange(area, target);
    const args = range && ['diff-tree', '-r', '--find-renames', ...FORMATS[format], range.base, range.tip];
    await send(Readable.from(args ? outputOf(area.objects.git, args) : [], { objectMode: false }));
  });
}

/** Throws after the last chunk if git fails, so that a reader cannot take a part of the diff for the whole. */
async function* outputOf(git: Git, args: string[]): AsyncGenerator<Buffer> {
  const child = await git.start(args);
  const closed = once(child, 'close');
  let errorText = '';
  child.stderr?.on('data', (chunk: Buffer) => (errorText += chunk.toString()));
  try {
    yield* child.stdout ?? [];
    await closed;
    if (child.exitCode !== 0) throw new GitError(`git ${args[0]} failed: ${errorText}`);
  } finally {
    if (child.exitCode === null) killGroup(child, 'SIGKILL');
  }
}
