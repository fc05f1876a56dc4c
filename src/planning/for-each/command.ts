import { PLACEHOLDER } from '../../jobs/fields/placeholders.ts';
import { truncate } from '../../jobs/text.ts';
import { type Group, type Item, TemplateError, valuesOf } from './placeholders.ts';

/** One level of shell nesting: the whole command, or an open quote, subshell, substitution or comment in it. */
interface ShellContext {
  closer?: string;
  /** The offsets at which the current command and the current word start. */
  commandAt: number;
  wordAt: number;
  /** Whether it was opened by `((`. Bash evaluates a variable's value there, with any command substitution in it. */
  isArithmetic?: boolean;
}

const SHELL_TOKEN = new RegExp(String.raw`${PLACEHOLDER.source}|\\[^{]|\$\(|[()'"\`;&|#\s]`, 'g');
const CLOSERS: Record<string, string> = { '$(': ')', '(': ')', '`': '`', '"': '"', "'": "'", '#': '\n' };

const PLAIN_WORD = /^[\p{L}\p{N}_./@+,-]+$/u;
const PATH_PLACEHOLDERS = new Set(['path', 'paths', 'dir', 'item.path']);
/** Command prefixes that run the next word as code. */
const RUNS_CODE = [
  /^\s*((if|then|else|do|!|\{)\s+)*(eval|ssh)\s/,
  /(^|[\s/])(a|ba|da|k|z)?sh\s(.*\s)?-[a-z]*c\s+$/s,
  /(^|[\s/])(node|perl|ruby|python[\d.]*)\s(.*\s)?(-[a-z]?[cep]|--eval|--print)\s+$/s,
];

/**
 * Fills the placeholders of one job's shell commands. A plain word is inserted as it is. Any other value is put in a
 * variable and referenced, because the shell never parses a variable's value as code, whatever quotes surround it.
 * Quotes are tracked only to keep the reference one word.
 */
export class CommandFiller {
  /** The variables that the filled commands refer to. */
  readonly variables = new Map<string, string>();
  readonly #items: Group;

  constructor(items: Group) {
    this.#items = items;
  }

  /** `{{paths}}` stands for all the items. A command with any other placeholder runs once for each item. */
  fill(command: string): string {
    const isPerItem = [...command.matchAll(PLACEHOLDER)].some(([, name]) => name !== 'paths');
    const items = isPerItem ? this.#items : this.#items.slice(0, 1);
    const commands = [...new Set(items.map((item) => this.#fillFor(item, command)))];
    return commands.map((one) => (commands.length > 1 ? `(\n${one}\n)` : one)).join(' && ');
  }

  #fillFor(item: Item, command: string): string {
    const stack: ShellContext[] = [{ commandAt: 0, wordAt: 0 }];
    return command.replace(SHELL_TOKEN, (token, name: string | undefined, at: number) => {
      if (!name) {
        consume(stack, token, at, command);
        return token;
      }
      const quote = /^["']$/.exec(innermost(stack).closer ?? '')?.[0] ?? '';
      const startsWord = /(^|[\s'"])$/.test(command.slice(0, at));
      const words = valuesOf(name === 'paths' ? this.#items : [item], name).map((value) => {
        const prefix = startsWord && PATH_PLACEHOLDERS.has(name) && value.startsWith('-') ? './' : '';
        if (PLAIN_WORD.test(value)) return prefix + value;
        if (isRunAsCode(stack, command)) {
          throw new TemplateError(
            `"${truncate(value, 200)}" would be run as code by the inner program in \`${command}\`. Pass {{${name}}} as an argument or through \`env\``,
          );
        }
        const reference = `${prefix}\${${this.#variableFor(name, value)}}`;
        return quote === '"' ? reference : `${quote}"${reference}"${quote}`;
      });
      // Like "$@", a quoted "{{paths}}" gives a word for each path. In a longer quotation they are one text.
      const isAloneInQuotes = innermost(stack).commandAt === at && command[at + token.length] === quote;
      return words.length > 0 ? words.join(isAloneInQuotes ? `${quote} ${quote}` : ' ') : token;
    });
  }

  #variableFor(placeholder: string, value: string): string {
    const base = `SLUICE_${placeholder.replace(/^(path|item).*/, '$1').toUpperCase()}`;
    let variable = base;
    for (let i = 2; (this.variables.get(variable) ?? value) !== value; i++) variable = `${base}_${i}`;
    this.variables.set(variable, value);
    return variable;
  }
}

const innermost = (stack: ShellContext[]): ShellContext => stack.at(-1) as ShellContext;

/** Updates the stack for a token that is not a placeholder. */
function consume(stack: ShellContext[], token: string, at: number, command: string): void {
  const context = innermost(stack);
  const end = at + token.length;
  if (token === context.closer || (context.closer === "'" && token === "\\'")) {
    stack.pop();
    if (token === '\n') consume(stack, token, at, command);
    return;
  }
  const isText =
    context.closer === "'" || context.closer === '\n' || (context.closer === '"' && token !== '$(' && token !== '`');
  if (isText || (token === '#' && at !== context.wordAt)) return;
  if (token in CLOSERS)
    stack.push({ closer: CLOSERS[token], commandAt: end, wordAt: end, isArithmetic: command.endsWith('((', end) });
  else if (/^[;&|\n]$/.test(token)) context.commandAt = context.wordAt = end;
  else if (/^\s$/.test(token)) context.wordAt = end;
}

const isRunAsCode = (stack: ShellContext[], command: string): boolean =>
  innermost(stack).closer !== '\n' &&
  stack.some(
    ({ commandAt, wordAt, isArithmetic }) =>
      isArithmetic || RUNS_CODE.some((program) => program.test(command.slice(commandAt, wordAt))),
  );
