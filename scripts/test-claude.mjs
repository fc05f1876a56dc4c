// Runs the tests of the real Claude Code in a network namespace that has only loopback. Arguments go to Vitest.
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const ISOLATION = ['--unshare-net', '--dev-bind', '/', '/', '--die-with-parent'];

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

if (spawnSync('bwrap', [...ISOLATION, 'true']).status !== 0) {
  console.error('The tests of Claude Code need a network namespace. Run them on Linux, with a working bubblewrap.');
  process.exit(1);
}

const CLAUDE_BIN = execFileSync(process.execPath, ['scripts/claude.mjs'], {
  encoding: 'utf8',
  stdio: ['ignore', 'pipe', 2],
}).trim();
const { PATH, HOME, TMPDIR, XDG_CACHE_HOME, CI } = process.env;
const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--config', 'test/claude-code/vitest.config.ts'];
const { status } = spawnSync('bwrap', [...ISOLATION, process.execPath, ...vitest, ...process.argv.slice(2)], {
  env: { PATH, HOME, TMPDIR, XDG_CACHE_HOME, CI, CLAUDE_BIN },
  stdio: 'inherit',
});
process.exit(status ?? 1);
