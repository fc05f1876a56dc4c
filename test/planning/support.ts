import { expand } from '../../src/planning/for-each/expand.ts';

/** Expands a template over files in memory. `printed` is the output of its command, if it has one. */
export async function expandOver(files, template, printed = '') {
  const warnings = [];
  const expanded = await expand(template, {
    tree: {
      paths: Object.keys(files).sort(),
      read: async (paths) =>
        new Map(paths.flatMap((path) => (path in files ? [[path, Buffer.from(files[path])]] : []))),
    },
    keys: new Set(),
    runCommand: async () => ({ stdout: printed, root: '/workspace', ignored: [] }),
    count: () => {},
    warn: (warning) => warnings.push(warning),
  });
  const jobs = expanded.map(({ fields }) => fields);
  return { jobs, warnings, dependencies: Object.fromEntries(jobs.map(({ key, depends_on }) => [key, depends_on])) };
}
