// Compiles the source into dist/, with the Lua scripts beside the code that loads them.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, statSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
const { status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);
cpSync('src', 'dist/src', { recursive: true, filter: (path) => path.endsWith('.lua') || statSync(path).isDirectory() });
chmodSync('dist/src/cli/main.js', 0o755);
