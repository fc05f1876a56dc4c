import { dottedNameAt, isName, tokenize } from '../tokens.ts';

export interface Declaration {
  name: string;
  /** A `function` may also be a property. An `extension` is one that is used after a dot. */
  kind: 'type' | 'function' | 'extension';
}

/** What a Java or Kotlin file declares and mentions. */
export interface JvmFile {
  package: string;
  /** Each import's parts, of which the last may be `*`. */
  imports: string[][];
  /** The top-level declarations that other files can see. */
  declarations: Declaration[];
  /** The simple names that the file mentions, and neither declares nor imports. */
  names: Set<string>;
  /** The same for the names that follow a dot. */
  members: Set<string>;
  /** The parts of each dotted name in the code, any of which may be a fully qualified name. */
  qualifiedNames: string[][];
}

const JAVA_TYPE_KEYWORDS = new Set(['class', 'interface', 'enum', 'record']);
const KOTLIN_TYPE_KEYWORDS = new Set(['class', 'interface', 'object', 'typealias']);
const KOTLIN_FUNCTION_KEYWORDS = new Set(['fun', 'val', 'var']);
/** The modifiers that can stand between `private` and the keyword of a top-level declaration. */
const KOTLIN_MODIFIER =
  /^(abstract|annotation|const|data|enum|external|fun|infix|inline|lateinit|open|operator|sealed|suspend|tailrec|value)$/;
/** Bounds the work for a long chain of field accesses, and for a `<` that is never closed. */
const MAX_NAME_TOKENS = 64;

export function parseJvm(text: string, isKotlin: boolean): JvmFile {
  const tokens = tokenize(text, isKotlin ? 'kotlin' : 'java');
  const file: JvmFile = {
    package: '',
    imports: [],
    declarations: [],
    names: new Set(),
    members: new Set(),
    qualifiedNames: [],
  };
  const shadowed = new Set<string>();
  let depth = 0;

  for (let i = 0; i < tokens.length; i++) {
    const token = tokens[i] as string;
    if (token === '{' || token === '(') depth++;
    if (token === '}' || token === ')') depth--;
    if (!isName(token)) continue;

    if (depth === 0 && (token === 'package' || token === 'import')) {
      const start = tokens[i + 1] === 'static' ? i + 2 : i + 1;
      const parts = dottedNameAt(tokens, start);
      i = start + 2 * (parts.length - 1);
      if (token === 'package') file.package = parts.join('.');
      else {
        file.imports.push(parts);
        shadowed.add((tokens[i + 1] === 'as' ? tokens[i + 2] : parts.at(-1)) ?? '');
      }
    } else if (tokens[i - 1] === '.' || (tokens[i - 1] === '::' && token === 'class')) {
      file.members.add(token);
    } else {
      const declaration = isKotlin ? kotlinDeclarationAt(tokens, i) : javaDeclarationAt(tokens, i);
      if (declaration) shadowed.add(declaration.name);
      if (declaration && depth === 0 && !isPrivate(tokens, i)) file.declarations.push(declaration);
      // In Kotlin, a parameter or a named argument.
      if (isKotlin && /^\p{Ll}/u.test(token) && /^(:|=|->)$/.test(tokens[i + 1] ?? '')) shadowed.add(token);
      file.names.add(token);
      if (tokens[i + 1] === '.') file.qualifiedNames.push(dottedNameAt(tokens, i).slice(0, MAX_NAME_TOKENS));
    }
  }
  for (const name of shadowed) {
    file.names.delete(name);
    file.members.delete(name);
  }
  return file;
}

function javaDeclarationAt(tokens: string[], i: number): Declaration | undefined {
  const [keyword = '', name = '', after = ''] = [tokens[i], tokens[i + 1], tokens[i + 2]];
  // `record` is a keyword only here, and is a common name for a variable.
  const isType = JAVA_TYPE_KEYWORDS.has(keyword) && (keyword !== 'record' || after === '(' || after === '<');
  return isType && isName(name) ? { name, kind: 'type' } : undefined;
}

function kotlinDeclarationAt(tokens: string[], i: number): Declaration | undefined {
  const [keyword = '', next = ''] = [tokens[i], tokens[i + 1]];
  if (KOTLIN_TYPE_KEYWORDS.has(keyword)) return isName(next) ? { name: next, kind: 'type' } : undefined;
  if (!KOTLIN_FUNCTION_KEYWORDS.has(keyword) || next === 'interface') return undefined;

  // Without type arguments and question marks, `fun <T> List<T>?.second(` is the dotted name `List.second`.
  let angles = 0;
  const signature = tokens.slice(i + 1, i + MAX_NAME_TOKENS).filter((token) => {
    if (token === '<') angles++;
    const isKept = angles === 0 && token !== '?';
    if (token === '>') angles--;
    return isKept;
  });
  const parts = dottedNameAt(signature, 0);
  const name = parts.at(-1) ?? '';
  return isName(name) ? { name, kind: parts.length > 1 ? 'extension' : 'function' } : undefined;
}

function isPrivate(tokens: string[], keywordAt: number): boolean {
  let i = keywordAt - 1;
  while (KOTLIN_MODIFIER.test(tokens[i] ?? '')) i--;
  return tokens[i] === 'private';
}
