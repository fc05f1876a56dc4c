import { isAbsolute, resolve } from 'node:path';
import { findProgram, isProgram } from '../process/lookup.ts';
import { type Filter, missingFilterMessage } from './conversion/filters.ts';
import { decodePath } from './files/disk.ts';
import type { Remote } from './git/remote.ts';
import { idOf, isRegular, isSubmodule, type TreeEntry } from './git/trees.ts';
import { fetchSubmodule, submoduleSources } from './submodules/sources.ts';
import type { MirroredWorkArea, WorkAreas } from './work-areas.ts';

/** Matches a command that starts with a plain program name or path. Other commands are not checked. */
const PROGRAM = /^\s*(["']?)([\w./+-]+)\1(?=\s|$)/;
const SHELL_WORDS = ['cd', 'exec', 'eval', 'command', 'export', 'set', 'if', 'for', 'while', 'case', '.'];

export const emptySubmoduleMessage = (path: string, reason: string): string =>
  `The submodule ${decodePath(path)} cannot be fetched, so its folder is empty. ${reason}\n` +
  'Run `git submodule update --init --recursive` in a local clone, and use that clone as `repo`.';

/** Describes each filter that `commit` needs and this machine lacks. */
export async function missingFilters(
  area: MirroredWorkArea,
  commit: string,
  entries: Map<string, TreeEntry>,
): Promise<string[]> {
  const { converter, mirror } = area;
  if (!(await converter.appliesTo(commit, entries))) return [];
  const { filters } = await converter.settings();
  const files = [...entries].filter(([, entry]) => isRegular(entry)).map(([path]) => path);
  const examples = new Map<string, string>();
  for (const [path, name] of await converter.filtersIn(commit, files)) examples.set(name, examples.get(name) ?? path);

  return [...examples].flatMap(([name, path]) => {
    const filter = filters.get(name);
    if (!filter) {
      const effect = 'Until then, agents see such files as they are stored, and changes to them cannot land.';
      return `${missingFilterMessage(name, decodePath(path))} ${effect}`;
    }
    const program = missingProgram(filter, mirror.remote);
    return program
      ? `${decodePath(path)} needs the git filter "${name}", whose program ${program} is missing. Install it.`
      : [];
  });
}

/** Describes each filter or submodule that `commit` needs and this machine cannot provide. */
export async function unmetRequirements(
  workAreas: WorkAreas,
  area: MirroredWorkArea,
  commit: string,
  signal: AbortSignal,
): Promise<string[]> {
  await area.mirror.fetch(commit, signal);
  const entries = await area.objects.list(commit);
  const unmet = await missingFilters(area, commit, entries);
  const paths = [...entries].filter(([, entry]) => isSubmodule(entry)).map(([path]) => path);
  if (paths.length === 0) return unmet;

  for (const [path, repos] of await submoduleSources({ ...area, base: commit }, paths)) {
    const pinned = idOf(entries.get(path) ?? '');
    const submodule = await fetchSubmodule(workAreas, repos, pinned, signal);
    if (typeof submodule === 'string') {
      unmet.push(emptySubmoduleMessage(path, submodule));
      continue;
    }
    const nested = await unmetRequirements(workAreas, submodule, pinned, signal).finally(() =>
      submodule.leasedDir.discard(),
    );
    unmet.push(...nested.map((message) => `In the submodule ${decodePath(path)}: ${message}`));
  }
  return unmet;
}

function missingProgram({ clean, smudge, process }: Filter, { isLocal, repo, variables }: Remote): string | undefined {
  const programs = (process ? [process] : [clean, smudge]).flatMap((command) => PROGRAM.exec(command ?? '')?.[2] ?? []);
  return programs.find((program) => {
    if (!program.includes('/')) return !SHELL_WORDS.includes(program) && !findProgram(program, variables);
    return isAbsolute(program) || isLocal ? !isProgram(resolve(repo, program)) : true;
  });
}
