// Bundles the program into dist/bin and the dashboard into dist/web. Unbundled, the program has about a thousand
// modules, and every command and worker would take twice as long to start.
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'vite';

const ENTRIES = {
  main: 'src/cli/main.ts',
  program: 'src/cli/program.ts',
  // A worker runs this on a thread.
  flags: 'workers/flags/thread.ts',
  // The scripts in deploy/docker import these.
  ids: 'src/jobs/ids.ts',
  connection: 'src/store/connection.ts',
  keys: 'src/store/keys.ts',
  // Tests run these in their own process.
  setup: 'src/config/setup.ts',
  daemon: 'src/daemon/daemon.ts',
  worker: 'workers/main.ts',
};

// The two runtime dependencies cannot be bundled: @fastify/swagger-ui serves files from its own folder, and
// msgpackr-extract (BullMQ's optional accelerator) is native code. Every bundled library is a devDependency.
const { dependencies, optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const external = Object.keys({ ...dependencies, ...optionalDependencies });

// Always make a production build, even under a test runner that sets NODE_ENV=test.
process.env.NODE_ENV = 'production';
rmSync('dist', { recursive: true, force: true });

await build({
  configFile: false,
  logLevel: 'warn',
  ssr: { noExternal: true, external },
  build: {
    ssr: true,
    target: 'node20',
    outDir: 'dist/bin',
    license: { fileName: 'LICENSES.md' },
    rolldownOptions: {
      input: ENTRIES,
      // Node 20 has a code cache only for scripts (see src/cli/code-cache.ts), so the bundle is CommonJS.
      output: {
        format: 'cjs',
        strict: true,
        dynamicImportInCjs: false,
        entryFileNames: '[name].js',
        chunkFileNames: '[name]-[hash].js',
      },
    },
  },
});
writeFileSync('dist/bin/package.json', JSON.stringify({ type: 'commonjs' }));
cpSync('src/store/lua', 'dist/bin/lua', { recursive: true });
chmodSync('dist/bin/main.js', 0o755);

await build({ configFile: 'web/vite.config.ts' });
