import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Setup } from '../../../config/setup.ts';
import { Committer } from '../../../workspace/git/committer.ts';
import { privateGit } from '../../../workspace/git/environment.ts';
import { GitObjectStore } from '../../../workspace/git/object-store.ts';
import { type Finding, ok } from './finding.ts';

/** If `[commits]` asks for signatures, signs a commit in a temporary folder as a landing would. */
export async function checkSigning({ config, environment: { variables } }: Setup): Promise<Finding[]> {
  if (!config.commits.sign) return [];
  const dir = await mkdtemp(join(tmpdir(), 'sluice-doctor-'));
  try {
    const objects = await GitObjectStore.create(privateGit(variables), join(dir, 'git'), 'sha1');
    await new Committer(config.commits, variables).commitSigned(objects.dir, objects.writeEmptyTree(), [], 'Test\n');
    return [ok('Git signed a test commit.')];
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
