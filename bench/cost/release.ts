import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inPackage } from '../../src/config/package.ts';

/** Builds an earlier commit in a temporary folder, with the libraries installed here, and gives `work` its entry point. */
export async function withRelease<Result>(commit: string, work: (main: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-release-'));
  try {
    execFileSync('git', ['archive', `--output=${folder}/source.tar`, '--end-of-options', commit], {
      cwd: inPackage('.'),
    });
    execFileSync('tar', ['-xf', 'source.tar'], { cwd: folder });
    symlinkSync(inPackage('node_modules'), join(folder, 'node_modules'));
    execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: folder });
    return await work(join(folder, 'dist/bin/main.js'));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
