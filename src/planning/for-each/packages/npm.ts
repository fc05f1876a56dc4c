import { posix } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { select } from '../select.ts';
import { readManifests, type WorkspaceKind } from './workspace.ts';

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

export const npm: WorkspaceKind = {
  // In the order of precedence that package managers use.
  rootFiles: ['pnpm-workspace.yaml', 'package.json', 'lerna.json'],

  async read(files) {
    const roots = await readManifests(files, npm.rootFiles, (text, path) =>
      rootSchema.parse((path.endsWith('.yaml') ? parseYaml(text) : JSON.parse(text)) ?? {}),
    );
    const listed = [...roots.values()].map((root) => root.workspaces ?? root.packages).find(Boolean);
    if (!listed) return undefined;

    const candidates = files.paths
      .filter((path) => path.endsWith('/package.json') && !/(^|\/)node_modules\//.test(path))
      .map((path) => posix.dirname(path));
    const folders = select(candidates, listed);
    const manifests = await readManifests(
      files,
      folders.map((folder) => `${folder}/package.json`),
      (text) => manifestSchema.parse(JSON.parse(text) ?? {}),
    );

    const folderOf = new Map([...manifests].map(([path, { name }]) => [name, posix.dirname(path)]));
    return new Map(
      folders.map((folder) => {
        const used = DEPENDENCY_LISTS.flatMap((list) =>
          Object.keys(manifests.get(`${folder}/package.json`)?.[list] ?? {}),
        );
        return [folder, used.flatMap((name) => folderOf.get(name) ?? [])];
      }),
    );
  },
};
