/**
 * How each language writes comments and strings.
 *
 * Every pattern that can run past a few characters also accepts the end of the line or of the text in place of its
 * closing mark. It therefore never fails after a long scan, and one pass over a file takes linear time.
 */

export type LanguageName = 'javascript' | 'python' | 'java' | 'kotlin' | 'go' | 'rust' | 'csharp';

export interface Syntax {
  /** Matches a comment, as its first group, or a string. */
  commentOrString: RegExp;
  /** Whether a colon and indentation make a block. */
  indented?: boolean;
}

export interface Language extends Syntax {
  /** Without a name, only its comments are read. */
  name?: LanguageName;
  path: RegExp;
}

/** One regular expression that matches any of `patterns`. It lets a table give each pattern a line of its own. */
export const anyOf = (patterns: RegExp[], flags = 'gm'): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

function syntax(comments: RegExp[], strings: RegExp[]): Syntax {
  return { commentOrString: new RegExp(`(${anyOf(comments).source})|${anyOf(strings).source}`, 'g') };
}

const SLASH_COMMENTS = [/\/\/.*/, /\/\*[^]*?(?:\*\/|$)/];
const DOUBLE_QUOTED = /"(?:[^"\\\n]|\\[^])*"?/;
const SINGLE_QUOTED = /'(?:[^'\\\n]|\\[^])*'?/;
const CHARACTER = /'(?:[^'\\\n]|\\.[^'\n]{0,8})'/;
const TRIPLE_DOUBLE_QUOTED = /"""(?:[^\\]|\\[^]?)*?(?:"""|$)/;
const TRIPLE_SINGLE_QUOTED = /'''(?:[^\\]|\\[^]?)*?(?:'''|$)/;
const RAW_TRIPLE_QUOTED = /"""[^]*?(?:"{3,}|$)/;

const JAVASCRIPT_STRINGS = [
  DOUBLE_QUOTED,
  // An apostrophe after a letter is JSX text.
  /(?<!\w)'(?:[^'\\\n]|\\[^])*'?/,
  /`(?:[^`\\]|\\[^])*`?/,
  // A slash starts a regular expression where a value is expected.
  /\/(?<=(?:[(,=:[!&|?;]|=>|\breturn)\s{0,40}\/)(?!>)(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\]?)*\/?/,
];

export const JAVASCRIPT = syntax(SLASH_COMMENTS, JAVASCRIPT_STRINGS);
export const GRADLE = syntax(SLASH_COMMENTS, [RAW_TRIPLE_QUOTED, TRIPLE_SINGLE_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED]);
export const PYTHON: Syntax = {
  ...syntax([/#.*/], [TRIPLE_DOUBLE_QUOTED, TRIPLE_SINGLE_QUOTED, DOUBLE_QUOTED, SINGLE_QUOTED]),
  indented: true,
};
/** YAML, TOML, INI, shell scripts and ignore files. */
export const HASH_COMMENTS = syntax([/(?<!\S)#.*/], [DOUBLE_QUOTED, SINGLE_QUOTED]);
export const XML = syntax([/<!--[^]*?(?:-->|$)/], [DOUBLE_QUOTED]);

const LANGUAGES: Language[] = [
  { name: 'javascript', path: /\.(?:[cm]?[jt]sx?|vue|svelte)$/, ...JAVASCRIPT },
  { name: 'python', path: /\.pyi?$/, ...PYTHON },
  { name: 'java', path: /\.java$/, ...syntax(SLASH_COMMENTS, [TRIPLE_DOUBLE_QUOTED, DOUBLE_QUOTED, CHARACTER]) },
  {
    name: 'kotlin',
    path: /\.kt$/,
    ...syntax(SLASH_COMMENTS, [RAW_TRIPLE_QUOTED, DOUBLE_QUOTED, CHARACTER, /`[^`\n]*`?/]),
  },
  { name: 'go', path: /\.go$/, ...syntax(SLASH_COMMENTS, [DOUBLE_QUOTED, CHARACTER, /`[^`]*`?/]) },
  {
    name: 'rust',
    path: /\.rs$/,
    ...syntax(SLASH_COMMENTS, [
      /(?<=\b[bc]?r)(?<hashes>#{0,8})"[^]*?(?:"\k<hashes>|$)/,
      /"(?:[^"\\]|\\[^])*"?/,
      CHARACTER,
    ]),
  },
  {
    name: 'csharp',
    path: /\.cs$/,
    ...syntax(
      [...SLASH_COMMENTS, /#if false\b[^]*?(?:#endif|#else|$)/],
      [/(?<=@\$?)"(?:[^"]|"")*"?/, RAW_TRIPLE_QUOTED, DOUBLE_QUOTED, CHARACTER],
    ),
  },
  {
    path: /\.(?:c|cc|cpp|h|hpp|swift|scala|groovy|dart|php|s?css)$/,
    ...syntax(SLASH_COMMENTS, [DOUBLE_QUOTED, SINGLE_QUOTED]),
  },
  { path: /\.(?:rb|sh|bash)$/, ...HASH_COMMENTS },
];

export const languageOf = (path: string): Language | undefined =>
  LANGUAGES.find((language) => language.path.test(path));
