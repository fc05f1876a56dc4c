import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export type ObjectFormat = 'sha1' | 'sha256';

/** Files are stored and checked out byte for byte, whatever `.gitattributes` says. */
const NO_CONVERSION = '* -text -eol -filter -ident -working-tree-encoding\n';

const FOLDERS = ['objects/info', 'objects/pack', 'refs/heads', 'refs/tags', 'info'];

/** Git settings by their full key, such as `core.bare`. Undefined ones are left out. */
export type GitConfig = Record<string, string | undefined>;

export interface GitDirOptions {
  format: ObjectFormat;
  /** Object directories to list in `objects/info/alternates`. */
  alternates?: string[];
  attributes?: string;
  config?: GitConfig;
}

export function formatOf(objectId: string): ObjectFormat {
  return objectId.length === 64 ? 'sha256' : 'sha1';
}

/**
 * Does the work of `git init`, without starting a process or copying template hooks. It is synchronous, because a
 * promise for each of these small writes costs several times what the write does.
 */
export function createGitDir(path: string, options: GitDirOptions): void {
  const { format, alternates = [], attributes = NO_CONVERSION, config = {} } = options;
  for (const folder of FOLDERS) mkdirSync(join(path, folder), { recursive: true });
  const version =
    format === 'sha1'
      ? { 'core.repositoryFormatVersion': '0' }
      : { 'core.repositoryFormatVersion': '1', 'extensions.objectFormat': format };
  writeFileSync(join(path, 'HEAD'), 'ref: refs/heads/main\n');
  writeFileSync(join(path, 'config'), formatConfig({ ...version, ...config }));
  writeFileSync(join(path, 'info/attributes'), attributes);
  if (alternates.length > 0) writeFileSync(join(path, 'objects/info/alternates'), `${alternates.join('\n')}\n`);
}

function formatConfig(config: GitConfig): string {
  const quote = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = Object.entries(config).map(([key, value]) => {
    const [, section, subsection, name] = /^(\w+)(?:\.(.+))?\.(\w+)$/.exec(key) ?? [];
    return value === undefined
      ? ''
      : `[${section}${subsection ? ` ${quote(subsection)}` : ''}]\n${name} = ${quote(value)}\n`;
  });
  return lines.join('');
}
