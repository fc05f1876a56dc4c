// Compiles the source into dist/, with the Lua scripts beside the code that loads them, and bundles the dashboard.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, statSync } from 'node:fs';
import { build } from 'vite';

rmSync('dist', { recursive: true, force: true });
const { status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);
cpSync('src', 'dist/src', { recursive: true, filter: (path) => path.endsWith('.lua') || statSync(path).isDirectory() });
chmodSync('dist/src/cli/main.js', 0o755);

// Whatever NODE_ENV the caller has, as a test runner sets it, the dashboard is built for use.
process.env.NODE_ENV = 'production';
await build({ configFile: 'web/vite.config.ts' });
