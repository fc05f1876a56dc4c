const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };

/** Splits a CODEOWNERS line at spaces that are not escaped. */
export const wordsOf = (line: string): string[] => line.match(/(?:\\.|\S)+/g) ?? [];

/**
 * Compiles a pattern in the style of gitignore. A folder's pattern covers everything below it, but `docs/*` covers only
 * one level. Unless `isAnchored`, the pattern may start in any folder.
 */
export function compilePattern(pattern: string, isAnchored: boolean): RegExp {
  const source = pattern
    .replace(/^\/|\/$/g, '')
    .replace(/\\.|\*\*\/|\*\*|[^\w/]/gu, (token) => WILDCARDS[token] ?? escape(token.replace(/^\\(?=.)/, '')));
  const end = pattern.endsWith('/') ? '/' : pattern.endsWith('/*') ? '$' : '(?:/|$)';
  return new RegExp(source ? `${isAnchored ? '^' : '(?:^|/)'}${source}${end}` : '', 's');
}

const escape = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
