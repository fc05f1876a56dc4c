import { PLACEHOLDER } from '../../jobs/fields/placeholders.ts';
import { escapeGlob } from '../../jobs/scope/pattern.ts';
import type { JobFields } from '../../jobs/submission.ts';
import { CommandFiller } from './command.ts';
import { keyOf } from './keys.ts';
import { fill, type Group, type Item, textOf, valueOf } from './placeholders.ts';

const LONE_PLACEHOLDER = new RegExp(`^${PLACEHOLDER.source}$`);

/** Creates a template's job for one item, or for a group of them. `keys` are the names of the earlier jobs. */
export function instantiate(template: JobFields, items: Group, keys: ReadonlySet<string>): JobFields {
  const fillText = (text: string, separator = ', '): string => fill(text, items, (values) => values.join(separator));
  const fillList = (list: string[], escapeValue = (value: string): string => value): string[] => [
    ...new Set(list.flatMap((entry) => items.flatMap((item) => fillEntry(entry, item, escapeValue)))),
  ];
  const fillGlobs = (list: string[]): string[] => fillList(list, escapeGlob);
  // A group depends on one job per item if all of those exist, and otherwise on the job for the same group.
  const fillDependency = (text: string): string[] => {
    const each = items.map((item) => keyOf(text, [item]));
    return each.every((name) => keys.has(name)) ? [...new Set(each)] : [keyOf(text, items)];
  };
  const commands = new CommandFiller(items);

  const { key, prompt, instructions, attach, review, scope, depends_on, locks, env, metadata } = template;
  const { setup, setup_inputs, transform, verify, commit_message } = template;
  const filled = {
    key: keyOf(key, items),
    prompt: prompt && fillText(prompt),
    instructions: instructions && fillText(instructions),
    commit_message: commit_message && fillText(commit_message),
    attach: attach && fillList(attach),
    review: typeof review === 'object' && review.prompt ? { ...review, prompt: fillText(review.prompt) } : review,
    scope: scope && (Array.isArray(scope) ? fillGlobs(scope) : mapValues(scope, fillGlobs)),
    depends_on: depends_on?.flatMap(fillDependency),
    locks: locks && fillList(locks),
    setup: setup && commands.fill(setup),
    setup_inputs: setup_inputs && fillGlobs(setup_inputs),
    transform: transform && commands.fill(transform),
    verify: verify && commands.fill(verify),
    env:
      env || commands.variables.size > 0
        ? { ...mapValues(env ?? {}, (text) => fillText(text, ' ')), ...Object.fromEntries(commands.variables) }
        : undefined,
    metadata: metadata && mapValues(metadata, (value) => (typeof value === 'string' ? fillText(value) : value)),
  };
  return { ...template, ...Object.fromEntries(Object.entries(filled).filter(([, value]) => value !== undefined)) };
}

/** An entry that is only the placeholder of a printed list, as in `scope: ["{{item.files}}"]`, becomes that list. */
function fillEntry(entry: string, item: Item, escapeValue: (value: string) => string): string[] {
  const name = LONE_PLACEHOLDER.exec(entry)?.[1];
  const value = name && valueOf(item, name);
  if (Array.isArray(value)) return value.map((member) => escapeValue(textOf(member)));
  return [fill(entry, [item], ([only = '']) => escapeValue(only))];
}

const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, map(value)]));
