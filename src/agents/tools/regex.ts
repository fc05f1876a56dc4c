const POSIX_CLASSES: Record<string, string> = {
  alpha: 'A-Za-z',
  digit: '0-9',
  alnum: 'A-Za-z0-9',
  upper: 'A-Z',
  lower: 'a-z',
  xdigit: '0-9A-Fa-f',
  space: '\\s',
  blank: ' \\t',
  word: '\\w',
  punct: '!-/:-@\\[-`{-~',
};

/** Compiles a JavaScript regex, and accepts some ripgrep, Python and POSIX syntax that models often use. */
export function compileRegex(pattern: string): RegExp {
  const [prefix = '', modifiers = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const flags = modifiers.includes('i') ? 'i' : '';
  const source = pattern
    .slice(prefix.length)
    .replaceAll('(?P<', '(?<')
    .replace(/\[:(\w+):\]/g, (whole, name: string) => POSIX_CLASSES[name] ?? whole);
  try {
    // \p{L} needs Unicode mode. Use that mode only then, because it rejects a lone brace or a needless escape.
    return new RegExp(source, /\\[pP]\{|\\u\{/.test(source) ? `${flags}u` : flags);
  } catch (cause) {
    throw new Error(`${(cause as Error).message}. To match ( [ * + or ? as text, put a backslash before it.`, {
      cause,
    });
  }
}
