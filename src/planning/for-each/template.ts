import { escapeGlob } from '../../jobs/scope/pattern.ts';
import type { JobFields } from '../../jobs/submission.ts';
import { fillCommand } from './command.ts';
import { fill, hasPlaceholder, type PathValues } from './placeholders.ts';

/**
 * Creates a template's job for one path, or for a group of packages that must change together. `keys` are the keys of
 * the earlier jobs.
 */
export function instantiate(
  template: JobFields,
  paths: [PathValues, ...PathValues[]],
  keys: ReadonlySet<string>,
): JobFields {
  const joined = (separator: string): PathValues => {
    const join = (name: keyof PathValues): string => [...new Set(paths.map((values) => values[name]))].join(separator);
    return { path: join('path'), dir: join('dir'), stem: join('stem') };
  };
  const fillText = (text: string): string => fill(text, joined(', '));
  const fillList = (list: string[], escapeValue?: (value: string) => string): string[] => [
    ...new Set(list.flatMap((text) => paths.map((values) => fill(text, values, escapeValue)))),
  ];
  // A group depends on one job per package if all of those exist, and otherwise on the job for the same group.
  const fillDependency = (text: string): string[] => {
    const each = fillList([text]);
    return each.every((name) => keys.has(name)) ? each : [fill(text, joined('+'))];
  };
  const variables: Record<string, string> = {};
  const fillShell = (command: string): string => {
    const commands = paths.map((values, i) => fillCommand(command, values, i === 0 ? '' : `_${i + 1}`, variables));
    return paths.length > 1 && hasPlaceholder(command)
      ? commands.map((one) => `(\n${one}\n)`).join(' && ')
      : (commands[0] ?? command);
  };

  const { key = '{{path}}', prompt, scope, depends_on, locks, setup, setup_inputs, verify, env, metadata } = template;
  const { instructions, attach, transform, review } = template;
  const filled = {
    key: fill(key, joined('+')),
    prompt: prompt && fillText(prompt),
    instructions: instructions && fillText(instructions),
    attach: attach && fillList(attach),
    review: typeof review === 'object' && review.prompt ? { ...review, prompt: fillText(review.prompt) } : review,
    scope:
      scope &&
      (Array.isArray(scope) ? fillList(scope, escapeGlob) : mapValues(scope, (list) => fillList(list, escapeGlob))),
    depends_on: depends_on?.flatMap(fillDependency),
    locks: locks && fillList(locks),
    setup: setup && fillShell(setup),
    setup_inputs: setup_inputs && fillList(setup_inputs, escapeGlob),
    transform: transform && fillShell(transform),
    verify: verify && fillShell(verify),
    env:
      env || Object.keys(variables).length > 0
        ? { ...mapValues(env ?? {}, (text) => fill(text, joined(' '))), ...variables }
        : undefined,
    metadata: metadata && mapValues(metadata, (value) => (typeof value === 'string' ? fillText(value) : value)),
  };
  return { ...template, ...Object.fromEntries(Object.entries(filled).filter(([, value]) => value !== undefined)) };
}

const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
