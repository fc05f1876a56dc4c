import type { JobFields, Template } from '../../jobs/submission.ts';
import type { Tree } from '../../workspace/types.ts';
import { type PackageGroup, packageGroups } from './packages.ts';
import { foldersIn, select } from './select.ts';
import { BadTemplate, type Subject, subjectOf } from './subject.ts';
import { instantiate } from './template.ts';

/** The jobs that a template stands for, after those with `keys`. Throws `BadTemplate` or `BadPattern`. */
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
    throw new BadTemplate(
      `${JSON.stringify(globs)} matches no ${kind}. Only committed files count, as of \`base\`, and "**/" is needed to look in subfolders`,
    );
  }
  return paths.map((path) => instantiate(fields, [subjectOf(path, kind)], keys));
}

function packageJobs(fields: JobFields, groups: PackageGroup[], keys: ReadonlySet<string>): JobFields[] {
  if (groups.length === 0)
    throw new BadTemplate('The workspace matches no folder with a package.json. Check its globs');
  const subjectsOf = ({ folders }: PackageGroup) =>
    folders.map((folder) => subjectOf(folder, 'folder')) as [Subject, ...Subject[]];
  const jobs = new Map(groups.map((group) => [group, instantiate(fields, subjectsOf(group), keys)]));
  return [...jobs].map(([{ needs }, job]) => ({
    ...job,
    depends_on: [...(job.depends_on ?? []), ...needs.flatMap((group) => jobs.get(group)?.key ?? [])],
  }));
}
