import { escapeGlob } from '../../jobs/scope/pattern.ts';
import type { JobFields } from '../../jobs/submission.ts';
import { fillCommand } from './command.ts';
import { fill, hasPlaceholder, type Subject } from './subject.ts';

/**
 * A template's job for one subject, or for several packages that can only change together. `keys` are those of the
 * jobs that were written before it.
 */
export function instantiate(
  template: JobFields,
  subjects: [Subject, ...Subject[]],
  keys: ReadonlySet<string>,
): JobFields {
  const together = (glue: string): Subject => {
    const join = (name: keyof Subject): string => [...new Set(subjects.map((subject) => subject[name]))].join(glue);
    return { path: join('path'), dir: join('dir'), stem: join('stem') };
  };
  const inWords = (text: string): string => fill(text, together(', '));
  const forEach = (list: string[], spell?: (value: string) => string): string[] => [
    ...new Set(list.flatMap((text) => subjects.map((subject) => fill(text, subject, spell)))),
  ];
  // The jobs that a group depends on are one for each package, or else one for the same group.
  const asKeys = (text: string): string[] => {
    const each = forEach([text]);
    return each.every((name) => keys.has(name)) ? each : [fill(text, together('+'))];
  };
  const variables: Record<string, string> = {};
  const inShell = (command: string): string => {
    const commands = subjects.map((subject, i) => fillCommand(command, subject, i === 0 ? '' : `_${i + 1}`, variables));
    return subjects.length > 1 && hasPlaceholder(command)
      ? commands.map((one) => `(\n${one}\n)`).join(' && ')
      : (commands[0] ?? command);
  };

  const { key = '{{path}}', prompt, scope, depends_on, locks, setup, setup_inputs, verify, env, metadata } = template;
  const filled = {
    key: fill(key, together('+')),
    prompt: prompt && inWords(prompt),
    scope:
      scope &&
      (Array.isArray(scope) ? forEach(scope, escapeGlob) : mapValues(scope, (list) => forEach(list, escapeGlob))),
    depends_on: depends_on?.flatMap(asKeys),
    locks: locks && forEach(locks),
    setup: setup && inShell(setup),
    setup_inputs: setup_inputs && forEach(setup_inputs, escapeGlob),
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
