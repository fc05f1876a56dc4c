import { type Git, joinRecords } from '../git/git.ts';

export const isAttributesFile = (path: string): boolean => /(^|\/)\.gitattributes$/.test(path);

/** By path, the value of each attribute in `names` that is set. `git` reads `.gitattributes` from its index. */
export async function attributesOf<Name extends string>(
  git: Git,
  names: Name[],
  paths: Iterable<string>,
): Promise<Map<string, Partial<Record<Name, string>>>> {
  const records = await git.records(['check-attr', '--cached', '-z', '--stdin', ...names], {
    input: joinRecords(paths),
  });
  const found = new Map<string, Partial<Record<Name, string>>>();
  for (let i = 0; i < records.length; i += 3) {
    const [path = '', name = '', value] = records.slice(i, i + 3);
    if (value !== 'unspecified' && value !== 'unset') found.set(path, { ...found.get(path), [name]: value });
  }
  return found;
}

/** The name of the filter of each path that has one. */
export async function filtersOf(git: Git, paths: Iterable<string>): Promise<Map<string, string>> {
  const attributes = [...(await attributesOf(git, ['filter'], paths))];
  // A bare `filter` or `filter=` names no driver.
  return new Map(attributes.flatMap(([path, { filter }]) => (filter && filter !== 'set' ? [[path, filter]] : [])));
}
