import { join } from 'node:path';
import { LFS } from '../workspace/conversion/filters.ts';
import { createLfsRepo, lfsPushCommands, startsLikePointer } from '../workspace/conversion/lfs.ts';
import { GitError } from '../workspace/errors.ts';
import type { Remote } from '../workspace/git/remote.ts';
import type { MirroredWorkArea } from '../workspace/work-areas.ts';
import type { PartSource } from './part-commits.ts';

const REMOTE_NAME = 'sluice-destination';

/** Copies the Git LFS objects of a part's commits to another repository, because a push carries only their pointers. */
export async function copyLfsObjects(
  area: MirroredWorkArea,
  destination: Remote,
  { base, commits, changes }: PartSource,
  resultTip: string,
): Promise<void> {
  const { objects, mirror, converter } = area;
  if (destination.repo === mirror.remote.repo || !(await converter.appliesTo(resultTip))) return;
  const edits = [...commits.flatMap((commit) => commit.changes), ...changes];
  const filters = await converter.filtersIn(resultTip, new Set(edits.map(({ path }) => path)));
  // Using each entry as its own path reads every version of a file.
  const versions = edits.flatMap(({ path, after }) =>
    after && filters.get(path) === LFS ? { path: after, after } : [],
  );
  const pointers = [...(await objects.contents(versions)).values()].filter(startsLikePointer);
  if (pointers.length === 0) return;

  await objects.withTemp(async (folder) => {
    await createLfsRepo(folder, mirror, objects.format, base);
    const git = mirror.remote.gitIn(folder);
    async function lfs(args: string[], input?: Buffer): Promise<void> {
      const { code, errorText } = await git.tryRun(args, { input, outputFile: join(folder, 'output') });
      if (code !== 0) throw new GitError(`Could not copy Git LFS objects to ${destination.repo}: ${errorText}`);
    }
    // A job may have run on another machine. `smudge` downloads an object that this one lacks.
    if (!mirror.remote.isLocal) for (const pointer of pointers) await lfs(['lfs', 'smudge'], pointer);

    await git.bytes(['config', `remote.${REMOTE_NAME}.url`, destination.repo]);
    for (const args of lfsPushCommands(REMOTE_NAME, pointers)) await lfs(args);
  });
}
