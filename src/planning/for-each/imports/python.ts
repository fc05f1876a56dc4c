import { posix } from 'node:path';
import { parser } from '@lezer/python';
import { append, foldersAbove, nearestTo, type SourceFiles } from '../source-files.ts';
import type { Language } from './language.ts';

/** `from MODULE import NAMES`, or `import MODULE` with no names. A relative module starts with dots. */
interface Import {
  module: string;
  names: string[];
}

const PROJECT_FILES = ['pyproject.toml', 'setup.py', 'setup.cfg'];
const MODULE_ENDINGS = ['/__init__.py', '.py', '/__init__.pyi', '.pyi'];

export const python: Language = {
  files: /\.pyi?$/,
  prepare(files) {
    const resolver = new ModuleResolver(files);
    return (path, text) => importsIn(text).flatMap((statement) => resolver.resolve(path, statement));
  },
};

function importsIn(text: string): Import[] {
  const imports: Import[] = [];
  parser.parse(text).iterate({
    enter({ name, from, to }) {
      if (name !== 'ImportStatement') return;
      const statement = text.slice(from, to).replace(/#.*|[\\()]/g, ' ');
      const [, source, list = ''] = /^(?:from\b(.*?)\b)?import\b(.*)/s.exec(statement) ?? [];
      const names = list.split(',').flatMap((entry) => entry.replace(/\sas\s.*|\s/gs, '') || []);
      if (source) imports.push({ module: source.replace(/\s/g, ''), names });
      else for (const module of names) imports.push({ module, names: [] });
    },
  });
  return imports;
}

class ModuleResolver {
  readonly #files: SourceFiles;
  /** For each top-level module or package, the paths that have its name in a folder that is likely on `sys.path`. */
  readonly #topLevel = new Map<string, string[]>();

  constructor(files: SourceFiles) {
    this.#files = files;
    const sources = files.paths.filter((path) => python.files.test(path));
    for (const path of new Set(sources.flatMap((file) => [file.replace(python.files, ''), ...foldersAbove(file)]))) {
      const { dir, base } = posix.parse(path);
      const isSourceRoot = /^$|(^|\/)src$/.test(dir) || PROJECT_FILES.some((name) => files.has(`${dir}/${name}`));
      if (dir === '' || (!this.#isPackage(dir) && (isSourceRoot || this.#isPackage(path))))
        append(this.#topLevel, base, path);
    }
  }

  resolve(importer: string, { module, names }: Import): string[] {
    const [, dots = '', dotted = ''] = /^(\.*)(.*)/s.exec(module) ?? [];
    const parts = dotted.split('.');
    const roots = dots
      ? foldersAbove(importer).slice(dots.length - 1, dots.length)
      : this.#rootsFor(importer, parts[0] ?? '');
    for (const root of roots) {
      const path = posix.join(root, ...parts);
      // An imported name is a submodule if there is one, and otherwise something that the module itself defines.
      const found = (names.length > 0 ? names : ['*']).flatMap(
        (name) => this.#fileOf(posix.join(path, name)) ?? this.#fileOf(path) ?? [],
      );
      if (found.length > 0) return found;
    }
    return [];
  }

  /** A script or a test finds the modules in the folders above it, except in those that are packages. */
  #rootsFor(importer: string, name: string): string[] {
    const candidates = this.#topLevel.get(name) ?? [];
    return [
      ...foldersAbove(importer).filter((folder) => !this.#isPackage(folder)),
      ...[...nearestTo(importer, candidates), ...candidates].map((path) => posix.dirname(path)),
    ];
  }

  #isPackage(folder: string): boolean {
    return this.#files.has(posix.join(folder, '__init__.py'));
  }

  #fileOf(module: string): string | undefined {
    return MODULE_ENDINGS.map((ending) => posix.normalize(module + ending)).find((path) => this.#files.has(path));
  }
}
