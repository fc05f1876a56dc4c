// Prints the path of the Claude Code that tests run, and first installs it into the user's cache if it is not there.
// It is proprietary and 320 MB, so it is not a dependency of Sluice. CLAUDE_BIN names another copy.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

const VERSION = '2.1.358';

console.log(process.env.CLAUDE_BIN ? resolve(process.env.CLAUDE_BIN) : install());

/** The platform's own package holds the whole program, and needs no install script. */
function install() {
  const isMusl = process.platform === 'linux' && !process.report.getReport().header.glibcVersionRuntime;
  const name = `claude-code-${process.platform}-${process.arch}${isMusl ? '-musl' : ''}`;
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sluice');
  const folder = join(cache, `${name}-${VERSION}`);
  const program = join(folder, 'claude');
  if (existsSync(program)) return program;

  console.error(`Installing Claude Code ${VERSION} into ${folder}...`);
  mkdirSync(cache, { recursive: true });
  const scratch = mkdtempSync(`${folder}-`);
  try {
    const flags = ['--prefix', scratch, '--no-save', '--ignore-scripts', '--no-audit', '--no-fund'];
    const { status } = spawnSync('npm', ['install', ...flags, `@anthropic-ai/${name}@${VERSION}`], {
      stdio: ['ignore', 2, 2],
    });
    if (status !== 0)
      throw new Error('npm could not install Claude Code. Fix the error above, or set CLAUDE_BIN to a copy.');
    // The rename is atomic. Another run may have installed it meanwhile.
    if (!existsSync(program)) renameSync(join(scratch, 'node_modules', '@anthropic-ai', name), folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return program;
}
