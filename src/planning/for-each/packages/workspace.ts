import { posix } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../../jobs/text.ts';
import { TemplateError } from '../placeholders.ts';
import type { SourceFiles } from '../source-files.ts';
import type { Warn } from '../warnings.ts';

/** Each package's folder, with the folders that it depends on. A dependency that is not a package is ignored. */
export type Packages = Map<string, string[]>;

export interface WorkspaceKind {
  /** The files at the repository's root that can declare such a workspace. */
  rootFiles: string[];
  /** Returns undefined if those files declare no workspace. Throws `TemplateError`. */
  read(files: SourceFiles, warn: Warn): Promise<Packages | undefined>;
}

/** Reads and parses those of the manifests that exist. Throws `TemplateError` for one that is invalid. */
export async function readManifests<Manifest>(
  files: SourceFiles,
  paths: string[],
  parse: (text: string, path: string) => Manifest,
): Promise<Map<string, Manifest>> {
  const manifests = new Map<string, Manifest>();
  for await (const [path, text] of files.read(paths)) {
    try {
      manifests.set(path, parse(text, path));
    } catch (error) {
      const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      throw new TemplateError(`${path} cannot be read at \`base\`. Fix and commit it. ${why}`);
    }
  }
  return manifests;
}

/** Resolves a folder that a manifest names, such as `../core/`, to a path from the repository's root. */
export const folderAt = (from: string, path: string): string => posix.join(from, path).replace(/\/$/, '');
