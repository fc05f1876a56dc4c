import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import { select } from '../select.ts';
import { folderAt, type Packages, readManifests, type WorkspaceKind } from './workspace.ts';

const detailed = z.object({ path: z.string(), workspace: z.boolean(), package: z.string() }).partial();
/** A dependency that is only a version comes from a registry. */
const dependencyTable = z.record(z.string(), detailed.or(z.string().transform((): z.infer<typeof detailed> => ({}))));
const dependencyTables = z
  .object({ dependencies: dependencyTable, 'dev-dependencies': dependencyTable, 'build-dependencies': dependencyTable })
  .partial();

const manifestSchema = dependencyTables
  .extend({
    package: z.object({}),
    workspace: z
      .object({ members: z.array(z.string()), exclude: z.array(z.string()), dependencies: dependencyTable })
      .partial(),
    target: z.record(z.string(), dependencyTables),
    patch: z.record(z.string(), dependencyTable),
  })
  .partial();
type Manifest = z.infer<typeof manifestSchema>;

const parseManifest = (text: string): Manifest =>
  manifestSchema.parse(parseToml(text, { integersAsBigInt: 'asNeeded' }));
const manifestOf = (folder: string): string => posix.join(folder, 'Cargo.toml');

export const cargo: WorkspaceKind = {
  rootFiles: ['Cargo.toml'],

  async read(files) {
    const root = (await readManifests(files, cargo.rootFiles, parseManifest)).get('Cargo.toml');
    if (!root?.workspace) return undefined;
    const { members = [], exclude = [] } = root.workspace;
    const candidates = files.paths.filter((path) => path.endsWith('/Cargo.toml')).map((path) => posix.dirname(path));
    // A member that is listed by name stays, even below an excluded folder.
    const allowed = new Set([
      ...select(candidates, ['**', ...exclude.map((folder) => `!${folder}`)]),
      ...members.map((member) => folderAt('.', member)),
    ]);

    // A crate that a member depends on by path is a member too.
    const packages: Packages = new Map();
    let pending = [
      ...(root.package ? ['.'] : []),
      ...select(candidates, members).filter((folder) => allowed.has(folder)),
    ];
    while (pending.length > 0) {
      const manifests = await readManifests(files, pending.map(manifestOf), parseManifest);
      const found = new Set<string>();
      for (const [path, manifest] of manifests) {
        const folder = posix.dirname(path);
        const { byPath, patched } = dependenciesOf(folder, manifest, root);
        if (manifest.package) packages.set(folder, [...byPath, ...patched]);
        for (const used of manifest.package ? byPath : []) found.add(used);
      }
      pending = [...found].filter((folder) => allowed.has(folder) && !packages.has(folder));
    }
    return packages;
  },
};

/** Returns the folders of a crate's local dependencies. `[patch]` can replace a registry's crate with a local one. */
function dependenciesOf(folder: string, manifest: Manifest, root: Manifest): { byPath: string[]; patched: string[] } {
  const entries = [manifest, ...Object.values(manifest.target ?? {})]
    .flatMap((tables) => [tables.dependencies, tables['dev-dependencies'], tables['build-dependencies']])
    .flatMap((table) => Object.entries(table ?? {}));
  const [byPath, patched]: [string[], string[]] = [[], []];
  for (const [name, own] of entries) {
    const dependency = own.workspace ? root.workspace?.dependencies?.[name] : own;
    const patch = Object.values(root.patch ?? {}).find((table) => table[dependency?.package ?? name])?.[
      dependency?.package ?? name
    ];
    if (dependency?.path) byPath.push(folderAt(own.workspace ? '.' : folder, dependency.path));
    else if (patch?.path) patched.push(folderAt('.', patch.path));
  }
  return { byPath, patched };
}
