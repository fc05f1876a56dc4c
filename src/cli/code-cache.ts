// Saves the bundle's compiled code for later processes, which then start in about a quarter less time.
// `module.enableCompileCache` does the same from Node 22.8, and can replace this file once Sluice requires that version.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { cachedDataVersionTag } from 'node:v8';
import { Script } from 'node:vm';

/** V8 compiles a function when it is first called, so a daemon saves its code only after it has started. */
const SAVE_AFTER_MS = 3000;

/**
 * Runs a CommonJS file, and the files beside it that it requires. The cache is in their folder, so whoever can change
 * the cache could change the program anyway, and a new build or install removes it.
 */
export function requireWithCodeCache(entry: string): void {
  const folder = dirname(entry);
  // The tag differs between versions of V8 and between its flags.
  const cacheFolder = join(folder, '.code-cache', `${cachedDataVersionTag()}`);
  const nodeRequire = createRequire(entry);
  const modules = new Map<string, { exports: unknown }>();
  const unsaved = new Map<string, Script>();

  function load(name: string): unknown {
    const loaded = modules.get(name);
    if (loaded) return loaded.exports;
    const module = { exports: {} };
    modules.set(name, module);

    const filename = join(folder, name);
    const bytes = readFileSync(filename);
    // V8 compares only the length of a source with its cache, so the cache is named for the content.
    const cache = join(cacheFolder, createHash('sha1').update(bytes).digest('hex'));
    const source = `(function (exports, require, module, __filename, __dirname) {${bytes.toString()}\n})`;
    const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
    const script = new Script(source, { filename, cachedData });
    if (!cachedData || script.cachedDataRejected) unsaved.set(cache, script);
    script.runInThisContext()(module.exports, require, module, filename, folder);
    return module.exports;
  }

  const require = (id: string): unknown => (id.startsWith('./') ? load(basename(id)) : nodeRequire(id));

  function save(): void {
    try {
      for (const [cache, script] of unsaved) {
        mkdirSync(cacheFolder, { recursive: true });
        // The rename keeps another process from reading half a file.
        writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
        renameSync(`${cache}.${process.pid}`, cache);
      }
    } catch {
      // A read-only install works without the cache.
    }
    unsaved.clear();
  }

  setTimeout(save, SAVE_AFTER_MS).unref();
  process.once('exit', save);
  load(basename(entry));
}
