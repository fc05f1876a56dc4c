import { posix } from 'node:path';
import { escapeGlob } from '../../jobs/scope/pattern.ts';
import type { JobFields } from '../../jobs/submission.ts';

export class BadTemplate extends Error {}

/** What the placeholders stand for. */
export type Subject = Record<'path' | 'dir' | 'stem', string>;

const PLACEHOLDER = /\{\{\s*(path|dir|stem)\s*\}\}/g;
export const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

export function subjectOf(path: string, kind: 'file' | 'folder'): Subject {
  const { dir, base, name } = posix.parse(path);
  return { path, dir: dir || '.', stem: kind === 'file' ? name : base };
}

/** In one pass, so that a file called `{{stem}}` stays that. */
export const fill = (text: string, subject: Subject, spell = (value: string): string => value): string =>
  text.replace(PLACEHOLDER, (_, name: keyof Subject) => spell(subject[name]));

/** A template's job for one subject, or for several packages that can only change together. */
export function instantiate(template: JobFields, subjects: [Subject, ...Subject[]]): JobFields {
  const together = (glue: string): Subject => {
    const join = (name: keyof Subject): string => [...new Set(subjects.map((subject) => subject[name]))].join(glue);
    return { path: join('path'), dir: join('dir'), stem: join('stem') };
  };
  const inWords = (text: string): string => fill(text, together(', '));
  const forEach = (list: string[], spell?: (value: string) => string): string[] => [
    ...new Set(list.flatMap((text) => subjects.map((subject) => fill(text, subject, spell)))),
  ];
  const variables: Record<string, string> = {};
  const inShell = (command: string): string => {
    const commands = subjects.map((subject, i) => fillCommand(command, subject, i === 0 ? '' : `_${i + 1}`, variables));
    return subjects.length > 1 && hasPlaceholder(command)
      ? commands.map((one) => `(\n${one}\n)`).join(' && ')
      : (commands[0] ?? command);
  };

  const { key = '{{path}}', prompt, scope, depends_on, locks, setup, verify, env, metadata } = template;
  const filled = {
    key: fill(key, together('+')),
    prompt: prompt && inWords(prompt),
    scope:
      scope &&
      (Array.isArray(scope) ? forEach(scope, escapeGlob) : mapValues(scope, (list) => forEach(list, escapeGlob))),
    depends_on: depends_on && forEach(depends_on),
    locks: locks && forEach(locks),
    setup: setup && inShell(setup),
    verify: verify && inShell(verify),
    env:
      env || Object.keys(variables).length > 0
        ? { ...mapValues(env ?? {}, (text) => fill(text, together(' '))), ...variables }
        : undefined,
    metadata: metadata && mapValues(metadata, (value) => (typeof value === 'string' ? inWords(value) : value)),
  };
  return { ...template, ...Object.fromEntries(Object.entries(filled).filter(([, value]) => value !== undefined)) };
}

const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));

const PLAIN_WORD = /^[\p{L}\p{N}_./@+,-]+$/u;
const RUNS_TEXT_AS_CODE = /\beval\b|\b\w*sh\s+(-\w+\s+)*-\w*c\b|\b(node|perl|ruby|python[\d.]*)\s+-[cep]\b/;
const SHELL_PARTS = new RegExp(String.raw`${PLACEHOLDER.source}|\\.|\$\(|[()'"]`, 'gs');

/**
 * A plain name goes into the command as it is. Any other goes in as a variable, because the shell never reads a
 * variable's value as code, whatever quotes it stands in. The quotes are followed only to keep it one word.
 */
function fillCommand(command: string, subject: Subject, suffix: string, variables: Record<string, string>): string {
  const open: string[] = [];
  const visit = (part: string, name: keyof Subject | undefined, at: number): string => {
    const quote = open.at(-1);
    if (!name) {
      if (part === quote || (part === ')' && quote === '(')) open.pop();
      else if (quote === "'") return part.startsWith('\\') ? `\\${visit(part.slice(1), undefined, at + 1)}` : part;
      else if (part === '$(' || (quote !== '"' && /^['"(]$/.test(part))) open.push(part.at(-1) ?? part);
      return part;
    }

    const isOption = name !== 'stem' && subject[name].startsWith('-') && /(^|[\s'"])$/.test(command.slice(0, at));
    const value = isOption ? `./${subject[name]}` : subject[name];
    if (PLAIN_WORD.test(value)) return value;
    const variable = `SLUICE_${name.toUpperCase()}${suffix}`;
    if ((quote === "'" || quote === '"') && RUNS_TEXT_AS_CODE.test(command.slice(0, at))) {
      throw new BadTemplate(
        `"${value}" would be run as code by the inner program in \`${command}\`. Pass {{${name}}} as an argument or through \`env\``,
      );
    }
    variables[variable] = subject[name];
    const reference = `${isOption ? './' : ''}\${${variable}}`;
    return quote === '"' ? reference : quote === "'" ? `'"${reference}"'` : `"${reference}"`;
  };
  return command.replace(SHELL_PARTS, visit);
}
