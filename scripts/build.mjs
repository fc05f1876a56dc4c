// Bundles the program into dist/bin, and the dashboard into dist/web. Loading the program's thousand-odd modules one by
// one would take twice as long, at each command and each start of a worker.
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { build } from 'vite';

/** The command, and what the scripts in deploy/docker import. */
const ENTRIES = ['src/cli/main.ts', 'src/jobs/ids.ts', 'src/store/connection.ts', 'src/store/keys.ts'];
/** One serves files from its own folder, and the other is native code. */
const LEFT_OUT = ['@fastify/swagger-ui', 'msgpackr-extract'];

// Whatever NODE_ENV the caller has, as a test runner sets it, both are built for use.
process.env.NODE_ENV = 'production';
rmSync('dist', { recursive: true, force: true });

await build({
  configFile: false,
  logLevel: 'warn',
  ssr: { noExternal: true, external: LEFT_OUT },
  build: {
    ssr: true,
    target: 'node20',
    outDir: 'dist/bin',
    license: { fileName: 'LICENSES.md' },
    rolldownOptions: { input: ENTRIES, output: { chunkFileNames: '[name]-[hash].js' } },
  },
});
cpSync('src/store/lua', 'dist/bin/lua', { recursive: true });
chmodSync('dist/bin/main.js', 0o755);

await build({ configFile: 'web/vite.config.ts' });
