import type { JobFields, Template } from '../../jobs/submission.ts';
import type { Tree } from '../../workspace/types.ts';
import { type PackageGroup, packageGroups } from './packages.ts';
import { type PathValues, pathValuesOf, TemplateError } from './placeholders.ts';
import { foldersIn, select } from './select.ts';
import { instantiate } from './template.ts';

/** Expands a template into jobs. `keys` are the keys of the earlier jobs. Throws `TemplateError` or `GlobError`. */
export async function expand(
  { files, directories, packages, ...fields }: Template,
  tree: Tree,
  keys: ReadonlySet<string>,
): Promise<JobFields[]> {
  if (packages) return packageJobs(fields, await packageGroups(tree), keys);

  const globs = files ?? directories ?? [];
  const kind = files ? 'file' : 'folder';
  const paths = select(files ? tree.paths : foldersIn(tree.paths), globs);
  if (paths.length === 0) {
    throw new TemplateError(
      `${JSON.stringify(globs)} matches no ${kind}. Only committed files count, as of \`base\`, and "**/" is needed to match in subfolders`,
    );
  }
  return paths.map((path) => instantiate(fields, [pathValuesOf(path, kind)], keys));
}

function packageJobs(fields: JobFields, groups: PackageGroup[], keys: ReadonlySet<string>): JobFields[] {
  if (groups.length === 0)
    throw new TemplateError('The workspace matches no folder with a package.json. Check its globs');
  const valuesOf = ({ folders }: PackageGroup) =>
    folders.map((folder) => pathValuesOf(folder, 'folder')) as [PathValues, ...PathValues[]];
  const jobs = new Map(groups.map((group) => [group, instantiate(fields, valuesOf(group), keys)]));
  return [...jobs].map(([{ dependencies }, job]) => ({
    ...job,
    depends_on: [...(job.depends_on ?? []), ...dependencies.flatMap((group) => jobs.get(group)?.key ?? [])],
  }));
}
