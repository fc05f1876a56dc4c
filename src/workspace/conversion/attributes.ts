import { type Git, joinRecords } from '../git/git.ts';

export const isAttributesFile = (path: string): boolean =>
  path === '.gitattributes' || path.endsWith('/.gitattributes');

/**
 * False if the text of an attributes file can convert nothing but line endings. Any mention of another conversion
 * counts, even in a comment, so that the text need not be parsed.
 */
export const mayConvertContent = (attributes: string): boolean => /filter|ident|working-tree-encoding/.test(attributes);

/** The name of the filter of each path that has one. `from` says where `git` reads `.gitattributes`. */
export async function filtersOf(
  git: Git,
  paths: Iterable<string>,
  from: 'index' | 'folder' = 'index',
): Promise<Map<string, string>> {
  const args = ['check-attr', ...(from === 'index' ? ['--cached'] : []), '-z', '--stdin', 'filter'];
  const records = await git.records(args, { input: joinRecords(paths) });
  const filters = new Map<string, string>();
  for (let i = 0; i < records.length; i += 3) {
    const [path = '', , name] = records.slice(i, i + 3);
    // A bare `filter` or `filter=` names no driver.
    if (name && !['unspecified', 'unset', 'set'].includes(name)) filters.set(path, name);
  }
  return filters;
}
