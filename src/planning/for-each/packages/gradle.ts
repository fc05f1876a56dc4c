// Gradle's build files are programs, and running them needs Gradle and a JDK. This reads their literal declarations.
import { posix } from 'node:path';
import { foldersIn } from '../select.ts';
import { dottedNameAt, isName, stringIn, tokenize } from '../tokens.ts';
import { sampleOf } from '../warnings.ts';
import { folderAt, type Packages, readManifests, type WorkspaceKind } from './workspace.ts';

const ROOT_PROJECT = ':';
const ROOT_FOLDER_VARIABLE = /^\$\{?(rootDir|settingsDir|rootProject\.projectDir)\}?\//;

const tokensOf = (text: string, path: string): string[] => tokenize(text, path.endsWith('.kts') ? 'kotlin' : 'groovy');
const absolute = (project: string): string => (project.startsWith(':') ? project : `:${project}`);

export const gradle: WorkspaceKind = {
  rootFiles: ['settings.gradle', 'settings.gradle.kts'],

  async read(files, warn) {
    const [settings] = (await readManifests(files, gradle.rootFiles, tokensOf)).values();
    if (!settings?.includes('include')) return undefined;
    const { folderOf, isComputed } = projectsIn(settings);
    if (isComputed) warn('The Gradle settings compute some project names, and only the literal ones get jobs.');

    const committed = new Set(['.', ...foldersIn(files.paths)]);
    const missing = [...folderOf].filter(([, folder]) => !committed.has(folder)).map(([project]) => project);
    if (missing.length > 0)
      warn(`No job was made for the Gradle projects whose folders were not found: ${sampleOf(missing)}.`);
    const packages: Packages = new Map(
      [...folderOf.values()].filter((folder) => committed.has(folder)).map((folder) => [folder, []]),
    );
    if (!committed.has('src')) packages.delete('.');

    // A project may rename its build file, so any script in its folder counts.
    const projectAt = new Map([...folderOf].map(([project, folder]) => [folder, project]));
    const scripts = files.paths.filter(
      (path) =>
        /\.gradle(\.kts)?$/.test(path) && projectAt.has(posix.dirname(path)) && !gradle.rootFiles.includes(path),
    );
    const byAccessor = new Map([...folderOf.keys()].map((project) => [accessorOf(project), project]));
    for (const [path, tokens] of await readManifests(files, scripts, tokensOf)) {
      for (const [user, used] of dependenciesIn(tokens, projectAt.get(posix.dirname(path)) ?? '', byAccessor))
        packages.get(folderOf.get(user) ?? '')?.push(folderOf.get(used) ?? '');
    }
    return packages;
  },
};

/** Reads `include` and `project(…).projectDir = …` from the settings. */
function projectsIn(tokens: string[]): { folderOf: Map<string, string>; isComputed: boolean } {
  const folderOf = new Map([[ROOT_PROJECT, '.']]);
  let isComputed = false;
  for (const [i, token] of tokens.entries()) {
    if (token === 'include') {
      const names = stringsAt(tokens, tokens[i + 1] === '(' ? i + 2 : i + 1);
      const literal = names.filter((name) => !name.includes('$'));
      isComputed ||= names.length === 0 || literal.length < names.length;
      for (const project of literal.map(absolute)) folderOf.set(project, project.slice(1).replaceAll(':', '/'));
    }
    const project = projectCallAt(tokens, i);
    if (!project || tokens[project.end] !== '.' || tokens[project.end + 2] !== '=') continue;
    // The value is in `file('x')` or `new File(rootDir, 'x')`.
    const value = tokens
      .slice(project.end + 3, project.end + 12)
      .map(stringIn)
      .find(Boolean);
    const [name, folder] = [absolute(project.name), folderOf.get(absolute(project.name))];
    if (!value || folder === undefined) continue;
    if (tokens[project.end + 1] === 'projectDir')
      folderOf.set(name, folderAt('.', value.replace(ROOT_FOLDER_VARIABLE, '')));
    if (tokens[project.end + 1] === 'name') {
      folderOf.delete(name);
      folderOf.set(
        name.replace(/[^:]*$/, () => value),
        folder,
      );
    }
  }
  return { folderOf, isComputed };
}

/** Yields each project with one that it uses in a `dependencies` block. `project(':a') { … }` configures another project. */
function* dependenciesIn(tokens: string[], own: string, byAccessor: Map<string, string>): Generator<[string, string]> {
  const blocks = [{ project: own, isDependencies: false }];
  let configured: string | undefined;
  for (const [i, token] of tokens.entries()) {
    const block = blocks.at(-1) ?? { project: own, isDependencies: false };
    if (token === '}') blocks.pop();
    if (token === '{') {
      const isDependencies =
        tokens[i - 1] === 'dependencies' || (block.isDependencies && tokens[i - 1] !== 'constraints');
      blocks.push({ project: configured ?? block.project, isDependencies });
      configured = undefined;
    }
    const call = projectCallAt(tokens, i);
    const named = call && (call.name.startsWith(':') ? call.name : `${block.project.replace(/:$/, '')}:${call.name}`);
    if (call && !block.isDependencies && tokens[call.end] === '{') configured = named;
    const used = named ?? (isName(token) ? byAccessor.get(dottedNameAt(tokens, i).join('.').toLowerCase()) : undefined);
    if (used && block.isDependencies) yield [block.project, used];
  }
}

/** Reads `project(':a')`, `project(path: ':a')` or `project(path = ":a")`. `end` is the index after a one-argument call. */
function projectCallAt(tokens: string[], i: number): { name: string; end: number } | undefined {
  if (tokens[i] !== 'project' || tokens[i + 1] !== '(') return undefined;
  const at = isName(tokens[i + 2]) ? i + 4 : i + 2;
  const name = stringIn(tokens[at]);
  return name ? { name, end: at + 2 } : undefined;
}

function stringsAt(tokens: string[], start: number): string[] {
  const strings: string[] = [];
  for (let i = start; stringIn(tokens[i]) !== undefined; i += 2) {
    strings.push(stringIn(tokens[i]) ?? '');
    if (tokens[i + 1] !== ',') break;
  }
  return strings;
}

/** The accessor of `:data:user-api` is `projects.data.userApi`. This returns it in lower case. */
const accessorOf = (project: string): string =>
  (project === ROOT_PROJECT
    ? 'rootProject'
    : `projects${project.replaceAll(':', '.').replace(/[-_]/g, '')}`
  ).toLowerCase();
