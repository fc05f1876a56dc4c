import { type PathValues, PLACEHOLDER, TemplateError } from './placeholders.ts';

/** One level of shell nesting: the whole command, or an open quote, subshell, substitution or comment in it. */
interface ShellContext {
  closer?: string;
  /** The offsets at which the current command and the current word start. */
  commandAt: number;
  wordAt: number;
}

const SHELL_TOKEN = new RegExp(String.raw`${PLACEHOLDER.source}|\\[^{]|\$\(|[()'"\`;&|#\s]`, 'g');
const CLOSERS: Record<string, string> = { '$(': ')', '(': ')', '`': '`', '"': '"', "'": "'", '#': '\n' };

const PLAIN_WORD = /^[\p{L}\p{N}_./@+,-]+$/u;
/** Command prefixes that run the next word as code. */
const RUNS_CODE = [
  /^\s*((if|then|else|do|!|\{)\s+)*(eval|ssh)\s/,
  /(^|[\s/])(a|ba|da|k|z)?sh\s(.*\s)?-[a-z]*c\s+$/s,
  /(^|[\s/])(node|perl|ruby|python[\d.]*)\s(.*\s)?(-[a-z]?[cep]|--eval|--print)\s+$/s,
];

/**
 * Fills the placeholders of a shell command. A plain name is inserted as it is. Any other name is added to `variables`
 * and referenced, because the shell never parses a variable's value as code, whatever quotes surround it. Quotes are
 * tracked only to keep the reference one word.
 */
export function fillCommand(
  command: string,
  values: PathValues,
  suffix: string,
  variables: Record<string, string>,
): string {
  const stack: ShellContext[] = [{ commandAt: 0, wordAt: 0 }];
  const innermost = (): ShellContext => stack.at(-1) as ShellContext;

  function consume(token: string, at: number): void {
    const context = innermost();
    const end = at + token.length;
    if (token === context.closer || (context.closer === "'" && token === "\\'")) {
      stack.pop();
      if (token === '\n') consume(token, at);
      return;
    }
    const isText =
      context.closer === "'" || context.closer === '\n' || (context.closer === '"' && token !== '$(' && token !== '`');
    if (isText || (token === '#' && at !== context.wordAt)) return;
    if (token in CLOSERS) stack.push({ closer: CLOSERS[token], commandAt: end, wordAt: end });
    else if (/^[;&|\n]$/.test(token)) context.commandAt = context.wordAt = end;
    else if (/^\s$/.test(token)) context.wordAt = end;
  }

  function substitute(name: keyof PathValues, at: number): string {
    const isOption = name !== 'stem' && values[name].startsWith('-') && /(^|[\s'"])$/.test(command.slice(0, at));
    const prefix = isOption ? './' : '';
    if (PLAIN_WORD.test(values[name])) return prefix + values[name];

    const { closer } = innermost();
    const starts = stack.map(({ commandAt, wordAt }) => command.slice(commandAt, wordAt));
    if (closer !== '\n' && starts.some((start) => RUNS_CODE.some((program) => program.test(start)))) {
      throw new TemplateError(
        `"${values[name]}" would be run as code by the inner program in \`${command}\`. Pass {{${name}}} as an argument or through \`env\``,
      );
    }
    const variable = `SLUICE_${name.toUpperCase()}${suffix}`;
    variables[variable] = values[name];
    const reference = `${prefix}\${${variable}}`;
    return closer === '"' ? reference : closer === "'" ? `'"${reference}"'` : `"${reference}"`;
  }

  return command.replace(SHELL_TOKEN, (token, name: keyof PathValues | undefined, at: number) => {
    if (name) return substitute(name, at);
    consume(token, at);
    return token;
  });
}
