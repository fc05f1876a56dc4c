import { posix } from 'node:path';
import { parse } from 'jsonc-parser';
import { z } from 'zod';
import { append, foldersAbove, nearestTo, type SourceFiles } from '../source-files.ts';
import { type PathMapping, readPathMappings } from './tsconfig.ts';

const manifestSchema = z.looseObject({ name: z.string().optional() }).catch({});
type Manifest = z.infer<typeof manifestSchema>;

const TYPESCRIPT_ENDINGS = ['.ts', '.tsx', '.d.ts'];
const JAVASCRIPT_ENDINGS = ['.js', '.jsx', '.mjs', '.cjs', '.json'];
/** TypeScript code imports a file by the name that it will have once it is compiled. */
const SOURCE_ENDINGS: Record<string, string[]> = {
  '.js': TYPESCRIPT_ENDINGS,
  '.jsx': ['.tsx'],
  '.mjs': ['.mts', '.d.mts'],
  '.cjs': ['.cts', '.d.cts'],
};
const ENTRY_FIELDS = ['source', 'module', 'main', 'types'];
const BUILD_FOLDER = /^(\.\/)?(dist|build|lib|out)\//;

/** Resolves module names to committed files, as Node, TypeScript and bundlers do. */
export class JavaScriptResolver {
  readonly #files: SourceFiles;
  /** Keyed by the path of the package.json. */
  readonly #manifests = new Map<string, Manifest>();
  readonly #manifestsByName = new Map<string, string[]>();
  #mappings = new Map<string, PathMapping[]>();

  private constructor(files: SourceFiles) {
    this.#files = files;
  }

  static async create(files: SourceFiles): Promise<JavaScriptResolver> {
    const resolver = new JavaScriptResolver(files);
    const paths = files.paths.filter(
      (path) => posix.basename(path) === 'package.json' && !/(^|\/)node_modules\//.test(path),
    );
    for await (const [path, text] of files.read(paths)) {
      const manifest = manifestSchema.parse(parse(text));
      resolver.#manifests.set(path, manifest);
      if (manifest.name) append(resolver.#manifestsByName, manifest.name, path);
    }
    resolver.#mappings = await readPathMappings(files, (importer, specifier) =>
      resolver.#inPackage(importer, specifier),
    );
    return resolver;
  }

  resolve(importer: string, specifier: string): string | undefined {
    // Bundlers take options after a question mark.
    const name = specifier.replace(/\?.*/, '');
    const paths = /^\.\.?(\/|$)/.test(name)
      ? [posix.join(posix.dirname(importer), name, /(^|\/)\.\.?$/.test(name) ? '/' : '')]
      : [...this.#mapped(importer, name), ...this.#inPackage(importer, name)];
    return paths.flatMap((path) => this.#candidatesFor(importer, path)).find((path) => this.#files.has(path));
  }

  #candidatesFor(importer: string, path: string): string[] {
    const inOrder = (typescript: string[], javascript: string[]): string[] =>
      /\.[cm]?tsx?$/.test(importer) ? [...typescript, ...javascript] : [...javascript, ...typescript];
    const withEndings = (stem: string, endings = inOrder(TYPESCRIPT_ENDINGS, JAVASCRIPT_ENDINGS)): string[] =>
      endings.map((ending) => stem + ending);
    const ending = posix.extname(path);
    const sources = withEndings(path.slice(0, -ending.length), SOURCE_ENDINGS[ending] ?? []);
    const inFolder = [...this.#entriesOf(posix.join(path, 'package.json')), 'index'].map((entry) =>
      posix.join(path, entry),
    );
    return [
      ...inOrder(sources, [path]),
      ...withEndings(path),
      ...inFolder.flatMap((entry) => [entry, ...withEndings(entry)]),
    ];
  }

  #entriesOf(manifestPath: string): string[] {
    return ENTRY_FIELDS.flatMap((field) => stringsIn(this.#manifests.get(manifestPath)?.[field]));
  }

  /** Applies `paths` and `baseUrl` of the nearest tsconfig.json. */
  #mapped(importer: string, name: string): string[] {
    const folder = foldersAbove(importer).find((it) => this.#mappings.has(it));
    return (this.#mappings.get(folder ?? '') ?? []).flatMap(({ baseUrl, paths }) => [
      ...targetsFor(name, paths),
      ...(baseUrl === undefined ? [] : [posix.join(baseUrl, name)]),
    ]);
  }

  /** Finds a `#name` of the importer's package, or a module of any package in the repository. */
  #inPackage(importer: string, name: string): string[] {
    const [, packageName = '', subpath = ''] = /^((?:@[^/]+\/)?[^/]+)(.*)/.exec(name) ?? [];
    const [manifestPath] = name.startsWith('#')
      ? foldersAbove(importer)
          .map((folder) => posix.join(folder, 'package.json'))
          .filter((path) => this.#manifests.has(path))
      : nearestTo(importer, this.#manifestsByName.get(packageName) ?? []);
    if (!manifestPath) return [];

    const { exports, imports } = this.#manifests.get(manifestPath) ?? {};
    const hasSubpaths = Object.keys(Object(exports)).some((key) => key.startsWith('.'));
    const declared = name.startsWith('#')
      ? targetsFor(name, imports)
      : [
          ...targetsFor(`.${subpath}`, hasSubpaths ? exports : { '.': exports }),
          ...(subpath ? [] : this.#entriesOf(manifestPath)),
        ];
    // What a manifest names is usually built from `src`, and is not committed.
    const sources = declared.map((target) => target.replace(BUILD_FOLDER, 'src/'));
    const conventional = name.startsWith('#') ? [] : [`.${subpath || '/'}`, `src${subpath}`];
    return [...declared, ...sources, ...conventional].map((target) => posix.join(posix.dirname(manifestPath), target));
  }
}

/** Looks a name up in `paths`, `exports` or `imports`. An exact key wins, and then the longest text before a `*`. */
function targetsFor(name: string, table: unknown): string[] {
  const matches = Object.entries(Object(table)).flatMap(([pattern, targets]) => {
    if (pattern === name) return { rank: Infinity, targets, wildcard: '*' };
    const [prefix = '', suffix] = pattern.split('*');
    if (suffix === undefined || !name.startsWith(prefix) || !name.slice(prefix.length).endsWith(suffix)) return [];
    return { rank: prefix.length, targets, wildcard: name.slice(prefix.length, name.length - suffix.length) };
  });
  const [best] = matches.sort((a, b) => b.rank - a.rank);
  return best ? stringsIn(best.targets).map((target) => target.replaceAll('*', () => best.wildcard)) : [];
}

/** Lists the targets for all conditions, such as `import` and `types`, since any of them may be the committed one. */
const stringsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : Object.values(Object(value)).flatMap(stringsIn);
