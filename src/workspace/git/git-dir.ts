import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export type ObjectFormat = 'sha1' | 'sha256';

/** Files are stored and checked out byte for byte, whatever `.gitattributes` says. */
export const NO_CONVERSION = '* -text -eol -filter -ident -working-tree-encoding\n';
/** Line endings follow `.gitattributes`. The other conversions were not made on the way out, so none is undone. */
export const ONLY_LINE_ENDINGS = '* -filter -ident -working-tree-encoding\n';

export interface GitDirOptions {
  format: ObjectFormat;
  /** Object folders to read from. */
  borrows?: string[];
  attributes?: string;
  config?: string;
}

export function formatOf(objectId: string): ObjectFormat {
  return objectId.length === 64 ? 'sha256' : 'sha1';
}

/** What `git init` does, without a process and without the templates' hooks. */
export async function createGitDir(path: string, options: GitDirOptions): Promise<void> {
  const { format, borrows = [], attributes = NO_CONVERSION, config = '' } = options;
  const folders = ['objects/info', 'objects/pack', 'refs/heads', 'refs/tags', 'info'];
  await Promise.all(folders.map((folder) => mkdir(join(path, folder), { recursive: true })));
  const version =
    format === 'sha1'
      ? '[core]\nrepositoryFormatVersion = 0\n'
      : `[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = ${format}\n`;
  await Promise.all([
    writeFile(join(path, 'HEAD'), 'ref: refs/heads/main\n'),
    writeFile(join(path, 'config'), version + config),
    writeFile(join(path, 'info/attributes'), attributes),
    borrows.length > 0 && writeFile(join(path, 'objects/info/alternates'), `${borrows.join('\n')}\n`),
  ]);
}
