import { posix } from 'node:path';
import { parse } from 'jsonc-parser';
import { z } from 'zod';
import type { SourceFiles } from '../source-files.ts';

/** How a tsconfig.json maps a bare module name. Every path is relative to the repository's root. */
export interface PathMapping {
  baseUrl?: string;
  paths: Record<string, string[]>;
}

const configSchema = z
  .object({
    extends: z.union([z.string(), z.array(z.string())]),
    references: z.array(z.object({ path: z.string() })),
    compilerOptions: z.object({ baseUrl: z.string(), paths: z.record(z.string(), z.array(z.string())) }).partial(),
  })
  .partial();
type Config = z.infer<typeof configSchema>;

/** Finds the committed path of a file that is named as a module, such as `@acme/config/base.json`. */
type FindInPackage = (importer: string, specifier: string) => string[];

/** Stands for the folder of the config that is in use, even in a config that it extends. */
const CONFIG_DIR = /^\$\{configDir\}/;
const CONFIG_FILE = /(^|\/)[jt]sconfig\.json$/;

/**
 * Returns the mappings for each folder that has a tsconfig.json or a jsconfig.json: its own, and those of the configs
 * beside it that it references, because project templates put `paths` in a tsconfig.app.json.
 */
export async function readPathMappings(
  files: SourceFiles,
  findInPackage: FindInPackage,
): Promise<Map<string, PathMapping[]>> {
  const configs = new Map<string, Config>();
  const locate = (from: string, name: string): string[] => {
    const paths = name.startsWith('.') ? [posix.join(posix.dirname(from), name)] : findInPackage(from, name);
    const candidates = paths.flatMap((path) => [path, `${path}.json`, posix.join(path, 'tsconfig.json')]);
    return candidates.filter((path) => files.has(path)).slice(0, 1);
  };
  const parentsOf = (path: string): string[] =>
    [configs.get(path)?.extends ?? []].flat().flatMap((name) => locate(path, name));
  const referencesOf = (path: string): string[] =>
    (configs.get(path)?.references ?? []).flatMap((reference) => locate(path, `./${reference.path}`));

  const roots = files.paths.filter((path) => CONFIG_FILE.test(path));
  for (let pending = roots; pending.length > 0; ) {
    for (const path of pending) configs.set(path, {});
    for await (const [path, text] of files.read(pending)) {
      const { data } = configSchema.safeParse(parse(text) ?? {});
      if (data) configs.set(path, data);
      else files.unread.add(path);
    }
    pending = pending
      .flatMap((path) => [...parentsOf(path), ...referencesOf(path)])
      .filter((path) => !configs.has(path));
  }

  /** Lists a config and those that it extends, in order of precedence. */
  function lineageOf(path: string, lineage = new Set<string>()): Set<string> {
    lineage.add(path);
    for (const parent of parentsOf(path).toReversed()) if (!lineage.has(parent)) lineageOf(parent, lineage);
    return lineage;
  }

  function mappingOf(path: string): PathMapping {
    const lineage = [...lineageOf(path)].map((file) => ({
      folder: posix.dirname(file),
      ...configs.get(file)?.compilerOptions,
    }));
    const resolve = (folder: string, target: string): string =>
      CONFIG_DIR.test(target)
        ? posix.join(posix.dirname(path), target.replace(CONFIG_DIR, ''))
        : posix.join(folder, target);
    const withBase = lineage.find((options) => options.baseUrl !== undefined);
    const baseUrl = withBase && resolve(withBase.folder, withBase.baseUrl ?? '');
    const { folder = '.', paths = {} } = lineage.find((options) => options.paths) ?? {};
    const entries = Object.entries(paths).map(([pattern, targets]) => [
      pattern,
      targets.map((target) => resolve(baseUrl ?? folder, target)),
    ]);
    return { baseUrl, paths: Object.fromEntries(entries) };
  }

  return new Map(
    roots.map((path) => {
      const folder = posix.dirname(path);
      const beside = referencesOf(path).filter((reference) => posix.dirname(reference) === folder);
      return [folder, [path, ...beside].map(mappingOf)];
    }),
  );
}
