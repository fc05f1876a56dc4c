import { posix } from 'node:path';
import { directivesIn, packageResolver, parseGo } from '../imports/go.ts';
import { foldersAbove } from '../source-files.ts';
import { folderAt, readManifests, type WorkspaceKind } from './workspace.ts';

export const go: WorkspaceKind = {
  rootFiles: ['go.work'],

  async read(files) {
    const listed = (await readManifests(files, go.rootFiles, (text) => directivesIn(text, 'use'))).get('go.work');
    if (!listed) return undefined;
    const required = await readManifests(
      files,
      listed.map((folder) => posix.join(folderAt('.', folder), 'go.mod')),
      (text) => directivesIn(text, 'require'),
    );
    const folderOf = await packageResolver(files);
    const moduleOf = (path: string): string =>
      foldersAbove(path).find((it) => files.has(posix.join(it, 'go.mod'))) ?? '';

    const used = new Map(
      [...required].map(([path, names]) => [
        posix.dirname(path),
        new Set(names.flatMap((name) => folderOf(path, name) ?? [])),
      ]),
    );
    // In a workspace, a module can import another without requiring it.
    const sources = files.paths.filter(
      (path) => path.endsWith('.go') && !/(^|\/)(testdata|vendor)\//.test(path) && used.has(moduleOf(path)),
    );
    for await (const [path, text] of files.read(sources)) {
      for (const folder of parseGo(text).imports.flatMap((name) => folderOf(path, name) ?? []))
        used.get(moduleOf(path))?.add(moduleOf(`${folder}/go.mod`));
    }
    return new Map([...used].map(([folder, others]) => [folder, [...others]]));
  },
};
