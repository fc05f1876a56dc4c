import { posix } from 'node:path';
import { append, nearestTo } from '../source-files.ts';
import { type Declaration, type JvmFile, parseJvm } from './jvm-syntax.ts';
import type { Language } from './language.ts';

const isKotlin = (path: string): boolean => !path.endsWith('.java');
/** Matches the test source sets of Maven and Gradle, such as `src/test` and `src/jvmTest`. */
const isTest = (path: string): boolean => /(^|\/)src\/(test|\w+Test)\w*\//.test(path);

/** Java and Kotlin share packages, so a file in either can use a file in the other. */
export const jvm: Language = {
  files: /\.(java|kt|kts)$/,
  async prepare(files) {
    const index = new DeclarationIndex();
    // A package need not match its folder, nor a class its file, so every file is read.
    for await (const [path, text] of files.read(files.paths.filter((it) => /\.(java|kt)$/.test(it))))
      index.add(path, parseJvm(text, isKotlin(path)));
    return (path, text) => index.filesUsedBy(path, parseJvm(text, isKotlin(path)));
  },
};

class DeclarationIndex {
  /** Keyed by package and name, with a space between them. */
  readonly #declarations = new Map<string, { path: string; kind: Declaration['kind'] }[]>();
  readonly #filesOfPackage = new Map<string, string[]>();

  add(path: string, file: JvmFile): void {
    append(this.#filesOfPackage, file.package, path);
    for (const { name, kind } of file.declarations)
      append(this.#declarations, `${file.package} ${name}`, { path, kind });
    // Java sees the top-level functions of `util.kt` in the class `UtilKt`.
    const facade = `${posix.parse(path).name.replace(/^./, (letter) => letter.toUpperCase())}Kt`;
    if (isKotlin(path)) append(this.#declarations, `${file.package} ${facade}`, { path, kind: 'type' });
  }

  filesUsedBy(importer: string, file: JvmFile): string[] {
    const isVisible = (path: string): boolean => isTest(importer) || !isTest(path);
    const find = (packageName: string, name: string, accepts = (_kind: Declaration['kind']) => true): string[] => {
      const found = this.#declarations.get(`${packageName} ${name}`) ?? [];
      return nearestTo(
        importer,
        found.flatMap(({ path, kind }) => (accepts(kind) && isVisible(path) ? path : [])),
      );
    };
    // Any part of `a.b.C.D` may be the top-level name, with the package before it.
    const findQualified = (parts: string[]): string[] =>
      parts.slice(1).flatMap((name, i) => find(parts.slice(0, i + 1).join('.'), name));
    const findMentioned = (packageName: string): string[] => [
      ...[...file.names].flatMap((name) => find(packageName, name, (kind) => kind === 'type' || isKotlin(importer))),
      ...[...file.members].flatMap((name) =>
        find(packageName, name, (kind) => kind === 'extension' && isKotlin(importer)),
      ),
    ];
    // An import with `*` leads to the files whose names are mentioned, or to the whole package if none is.
    const findWildcard = (packageName: string): string[] => {
      const mentioned = findMentioned(packageName);
      if (mentioned.length > 0 || packageName === file.package) return mentioned;
      return this.#filesOfPackage.get(packageName)?.filter(isVisible) ?? [];
    };

    return [
      ...file.imports.flatMap((parts) => (parts.length === 1 ? find('', parts.join()) : findQualified(parts))),
      ...file.imports.flatMap((parts) => (parts.at(-1) === '*' ? findWildcard(parts.slice(0, -1).join('.')) : [])),
      ...file.qualifiedNames.flatMap(findQualified),
      ...findMentioned(file.package),
    ];
  }
}
