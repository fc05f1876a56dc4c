// Compiles the source into dist/, with the Lua scripts beside the code that loads them.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, statSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
cpSync('src', 'dist/src', { recursive: true, filter: (path) => path.endsWith('.lua') || statSync(path).isDirectory() });
chmodSync('dist/src/cli/main.js', 0o755);
