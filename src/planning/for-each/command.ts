import { BadTemplate, PLACEHOLDER, type Subject } from './subject.ts';

/** The command itself, or something that is open within it: quotes, brackets or a substitution. */
interface Nest {
  closer?: string;
  /** Where its present command and word began. */
  commandAt: number;
  wordAt: number;
}

const PARTS = new RegExp(String.raw`${PLACEHOLDER.source}|\\[^{]|\$\(|[()'"\`;&|#\s]`, 'g');
const CLOSERS: Record<string, string> = { '$(': ')', '(': ')', '`': '`', '"': '"', "'": "'", '#': '\n' };

const PLAIN_WORD = /^[\p{L}\p{N}_./@+,-]+$/u;
/** The start of a command that takes the next word for a program. */
const TAKES_CODE = [
  /^\s*((if|then|else|do|!|\{)\s+)*(eval|ssh)\s/,
  /(^|[\s/])(a|ba|da|k|z)?sh\s(.*\s)?-[a-z]*c\s+$/s,
  /(^|[\s/])(node|perl|ruby|python[\d.]*)\s(.*\s)?(-[a-z]?[cep]|--eval|--print)\s+$/s,
];

/**
 * A plain name goes into the command as it is. Any other goes into `variables`, because the shell never reads a
 * variable's value as code, whatever quotes it stands in. The quotes are followed only to keep it one word.
 */
export function fillCommand(
  command: string,
  subject: Subject,
  suffix: string,
  variables: Record<string, string>,
): string {
  const nests: Nest[] = [{ commandAt: 0, wordAt: 0 }];
  const innermost = (): Nest => nests.at(-1) as Nest;

  function follow(part: string, at: number): void {
    const nest = innermost();
    const end = at + part.length;
    if (part === nest.closer || (nest.closer === "'" && part === "\\'")) {
      nests.pop();
      if (part === '\n') follow(part, at);
      return;
    }
    const isText =
      nest.closer === "'" || nest.closer === '\n' || (nest.closer === '"' && part !== '$(' && part !== '`');
    if (isText || (part === '#' && at !== nest.wordAt)) return;
    if (part in CLOSERS) nests.push({ closer: CLOSERS[part], commandAt: end, wordAt: end });
    else if (/^[;&|\n]$/.test(part)) nest.commandAt = nest.wordAt = end;
    else if (/^\s$/.test(part)) nest.wordAt = end;
  }

  function spell(name: keyof Subject, at: number): string {
    const isOption = name !== 'stem' && subject[name].startsWith('-') && /(^|[\s'"])$/.test(command.slice(0, at));
    const lead = isOption ? './' : '';
    if (PLAIN_WORD.test(subject[name])) return lead + subject[name];

    const { closer } = innermost();
    const starts = nests.map(({ commandAt, wordAt }) => command.slice(commandAt, wordAt));
    if (closer !== '\n' && starts.some((start) => TAKES_CODE.some((program) => program.test(start)))) {
      throw new BadTemplate(
        `"${subject[name]}" would be run as code by the inner program in \`${command}\`. Pass {{${name}}} as an argument or through \`env\``,
      );
    }
    const variable = `SLUICE_${name.toUpperCase()}${suffix}`;
    variables[variable] = subject[name];
    const reference = `${lead}\${${variable}}`;
    return closer === '"' ? reference : closer === "'" ? `'"${reference}"'` : `"${reference}"`;
  }

  return command.replace(PARTS, (part, name: keyof Subject | undefined, at: number) => {
    if (name) return spell(name, at);
    follow(part, at);
    return part;
  });
}
