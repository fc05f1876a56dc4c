import { posix } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../../config/text-file.ts';
import { messageOf } from '../../jobs/text.ts';
import type { Tree } from '../../workspace/types.ts';
import type { Graph } from './graph.ts';
import { type Item, pathValuesOf, TemplateError } from './placeholders.ts';
import { select } from './select.ts';

const globs = z.array(z.string());
const rootSchema = z.object({
  packages: globs.optional(),
  workspaces: globs.or(z.object({ packages: globs }).transform((it) => it.packages)).optional(),
});

const names = z.record(z.string(), z.unknown()).nullish();
const manifestSchema = z.object({
  name: z.string().optional(),
  dependencies: names,
  devDependencies: names,
  peerDependencies: names,
  optionalDependencies: names,
});

const DEPENDENCY_LISTS = ['dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies'] as const;

/** In the order of precedence that package managers use. */
const ROOT_FILES = ['pnpm-workspace.yaml', 'package.json', 'lerna.json'];

/** Returns the packages of a JavaScript workspace.  */
export async function packageGraph(tree: Tree): Promise<Graph<Item>> {
  const roots = await readAll(
    tree,
    ROOT_FILES.filter((file) => tree.paths.includes(file)),
    rootSchema,
  );
  const listed = [...roots.values()].map((root) => root.workspaces ?? root.packages).find((list) => list !== undefined);
  if (!listed)
    throw new TemplateError(
      `No workspace is declared in ${ROOT_FILES.join(', ')}. Declare one, or use \`directories\``,
    );

  const candidates = tree.paths
    .filter((path) => path.endsWith('/package.json') && !/(^|\/)node_modules\//.test(path))
    .map((path) => posix.dirname(path));
  const folders = select(candidates, listed);
  const manifests = await readAll(
    tree,
    folders.map((folder) => `${folder}/package.json`),
    manifestSchema,
  );

  const folderOf = new Map([...manifests].map(([path, { name }]) => [name, posix.dirname(path)]));
  const imports = new Map(
    [...manifests].map(([path, manifest]) => {
      const used = DEPENDENCY_LISTS.flatMap((list) => Object.keys(manifest[list] ?? {}));
      return [posix.dirname(path), used.flatMap((name) => folderOf.get(name) ?? [])];
    }),
  );
  if (imports.size === 0)
    throw new TemplateError('The workspace matches no folder with a package.json. Check its globs');
  const items = new Map([...imports.keys()].sort().map((folder) => [folder, pathValuesOf(folder, 'package')]));
  return new Map(
    [...items].map(([folder, item]) => [item, (imports.get(folder) ?? []).flatMap((used) => items.get(used) ?? [])]),
  );
}

async function readAll<Value>(tree: Tree, paths: string[], schema: z.ZodType<Value>): Promise<Map<string, Value>> {
  const contents = await tree.read(paths);
  const read = (path: string): Value => {
    try {
      const text = decodeText(contents.get(path) ?? Buffer.from('{}'));
      return schema.parse((path.endsWith('.yaml') ? parseYaml(text) : JSON.parse(text)) ?? {});
    } catch (error) {
      const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      throw new TemplateError(`${path} cannot be read at \`base\`. Fix and commit it. ${why}`);
    }
  };
  return new Map(paths.map((path) => [path, read(path)]));
}
