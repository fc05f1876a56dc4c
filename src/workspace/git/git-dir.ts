import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export type ObjectFormat = 'sha1' | 'sha256';

/** Files are stored and checked out byte for byte, whatever `.gitattributes` says. */
const NO_CONVERSION = '* -text -eol -filter -ident -working-tree-encoding\n';

/** Git settings by their full key, such as `core.bare`. Undefined ones are left out. */
export type Config = Record<string, string | undefined>;

export interface GitDirOptions {
  format: ObjectFormat;
  /** Object folders to read from. */
  objectDirs?: string[];
  attributes?: string;
  config?: Config;
}

export function formatOf(objectId: string): ObjectFormat {
  return objectId.length === 64 ? 'sha256' : 'sha1';
}

/** What `git init` does, without a process and without the templates' hooks. */
export async function createGitDir(path: string, options: GitDirOptions): Promise<void> {
  const { format, objectDirs = [], attributes = NO_CONVERSION, config = {} } = options;
  const folders = ['objects/info', 'objects/pack', 'refs/heads', 'refs/tags', 'info'];
  await Promise.all(folders.map((folder) => mkdir(join(path, folder), { recursive: true })));
  const version =
    format === 'sha1'
      ? { 'core.repositoryFormatVersion': '0' }
      : { 'core.repositoryFormatVersion': '1', 'extensions.objectFormat': format };
  await Promise.all([
    writeFile(join(path, 'HEAD'), 'ref: refs/heads/main\n'),
    writeFile(join(path, 'config'), formatConfig({ ...version, ...config })),
    writeFile(join(path, 'info/attributes'), attributes),
    objectDirs.length > 0 && writeFile(join(path, 'objects/info/alternates'), `${objectDirs.join('\n')}\n`),
  ]);
}

function formatConfig(config: Config): string {
  const quote = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = Object.entries(config).map(([key, value]) => {
    const [, section, subsection, name] = /^(\w+)(?:\.(.+))?\.(\w+)$/.exec(key) ?? [];
    return value === undefined
      ? ''
      : `[${section}${subsection ? ` ${quote(subsection)}` : ''}]\n${name} = ${quote(value)}\n`;
  });
  return lines.join('');
}
