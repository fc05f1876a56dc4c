import { posix } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../../config/text-file.ts';
import { messageOf } from '../../jobs/text.ts';
import type { Tree } from '../../workspace/types.ts';
import { TemplateError } from './placeholders.ts';
import { select } from './select.ts';

/** Packages that must change together, and the groups that they depend on. */
export interface PackageGroup {
  folders: [string, ...string[]];
  dependencies: PackageGroup[];
}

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

/** Returns the packages of a JavaScript workspace. Packages in a dependency cycle form one group. */
export async function packageGroups(tree: Tree): Promise<PackageGroup[]> {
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
  return groupCycles(imports).sort((a, b) => (a.folders[0] < b.folders[0] ? -1 : 1));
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

/** Tarjan's strongly connected components. A group is completed only after all the groups that it depends on. */
function groupCycles(imports: Map<string, string[]>): PackageGroup[] {
  const groupOf = new Map<string, PackageGroup>();
  const depthOf = new Map<string, number>();
  const stack: string[] = [];

  /** Returns the lowest stack index that is reachable from `folder` (its low-link). */
  function visit(folder: string): number {
    if (groupOf.has(folder)) return Infinity;
    const known = depthOf.get(folder);
    if (known !== undefined) return known;
    const depth = stack.push(folder) - 1;
    depthOf.set(folder, depth);
    const lowest = Math.min(depth, ...(imports.get(folder) ?? []).map(visit));
    if (lowest < depth) return lowest;

    const folders = stack.splice(depth).sort() as PackageGroup['folders'];
    const dependencies = new Set(
      folders.flatMap((member) => imports.get(member) ?? []).flatMap((used) => groupOf.get(used) ?? []),
    );
    const group = { folders, dependencies: [...dependencies] };
    for (const member of folders) groupOf.set(member, group);
    return Infinity;
  }

  for (const folder of imports.keys()) visit(folder);
  return [...new Set(groupOf.values())];
}
