import { defineConfig } from 'vite';

export default defineConfig({
  root: import.meta.dirname,
  logLevel: 'warn',
  build: {
    outDir: '../dist/web',
    emptyOutDir: true,
    // The first browsers with `light-dark()`, which the themes require.
    target: ['chrome123', 'firefox120', 'safari17.5'],
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: false,
    // The libraries' "use client" means nothing without server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    reportCompressedSize: false,
    license: { fileName: 'LICENSES.md' },
  },
});
