// Redis cannot load Lua modules, so each script is assembled into one source with the libraries that it uses.
import { readFileSync } from 'node:fs';
import { NOTIFY_EVENTS } from '../jobs/notifications.ts';
import { JOB_STATES, TRANSITIONS } from '../jobs/states.ts';
import { WRITE_REFUSALS } from './connection.ts';
import { STORED_JOB_FIELDS } from './keys.ts';

/** Returns the source of `lua/<name>.lua`. */
export type ReadLua = (name: string) => string;

export const BUNDLE = 'bundle';

/** `--- @include core/hash` adds a library from lua/lib. `--- @script jobs/claim` adds a script to the bundle. */
const DIRECTIVE = /^ *--- @(include|script) (\S+)$/gm;
/** A library starts by declaring its one table. */
const LIBRARY_TABLE = /^local (\w+) = \{\}$/m;

function toLua(value: unknown): string {
  if (Array.isArray(value)) return `{ ${value.map(toLua).join(', ')} }`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, inner]) => `\n${name} = ${toLua(inner)},`);
  return `{${fields.join('')}\n}`;
}

/** These values make up the library `core/constants`, which has no file. */
const CONSTANTS = {
  JOB_STATES,
  NOTIFY_EVENTS: NOTIFY_EVENTS.join(' '),
  STORED_JOB_FIELDS,
  TRANSITIONS,
  WRITE_REFUSALS: WRITE_REFUSALS.join(' '),
};

export const readLua: ReadLua = (name) => {
  if (name !== 'lib/core/constants') return readFileSync(new URL(`lua/${name}.lua`, import.meta.url), 'utf8');
  const members = Object.entries(CONSTANTS).map(([member, value]) => `constants.${member} = ${toLua(value)}`);
  return ['local constants = {}', ...members].join('\n');
};

/** Returns the name of a library's table and the members that the library defines, or undefined if it has no table. */
export function tableOf(source: string): { name: string; members: string[] } | undefined {
  const name = LIBRARY_TABLE.exec(source)?.[1];
  if (!name) return undefined;
  const definitions = source.matchAll(new RegExp(`^(?:function )?${name}\\.(\\w+)(?:\\(| =)`, 'gm'));
  return { name, members: Array.from(definitions, ([, member = '']) => member) };
}

/**
 * Puts a library in a block that runs if `condition` holds. The block keeps its other locals from counting against Lua's
 * limit of 200. Redis runs the libraries again for every call, so the table starts at its full size to save growing it.
 */
function scoped(source: string, condition: string): string {
  const table = tableOf(source);
  if (!table) return source;
  const slots = table.members.map((member) => `${member} = nil`).join(', ');
  const start = `local ${table.name}\nif ${condition} then\n${table.name} = { ${slots} }`;
  return `${source.replace(LIBRARY_TABLE, start)}\nend`;
}

const namesIn = (source: string, directive: 'include' | 'script'): string[] =>
  [...source.matchAll(DIRECTIVE)].filter(([, kind]) => kind === directive).map(([, , name = '']) => name);

export const bundledScripts = (): Set<string> => new Set(namesIn(readLua(BUNDLE), 'script'));

/** Returns the libraries that a source includes, directly or not, each after those that it includes itself. */
function librariesOf(source: string, read: ReadLua, found = new Set<string>()): Set<string> {
  for (const library of namesIn(source, 'include')) {
    if (!found.has(library)) librariesOf(read(`lib/${library}`), read, found).add(library);
  }
  return found;
}

/**
 * Returns a script's whole source, with each library once and before its first user. A script gets its named arguments
 * as `args`, any large or binary values as ARGV[2..], and the time as `now`. Its result is returned as JSON.
 */
export function assemble(name: string, read = readLua): string {
  const source = read(name);
  const included = new Set<string>();
  const withoutDirectives = (text: string): string => text.replace(DIRECTIVE, '');
  const asFunction = (text: string): string => `function(args, ARGV)\n${withoutDirectives(text)}\nend`;

  function include(libraries: Iterable<string>, conditionOf = (_library: string): string => 'true'): string {
    const added = [...libraries].filter((library) => !included.has(library) && included.add(library));
    return added
      .map((library) => `${withoutDirectives(scoped(read(`lib/${library}`), conditionOf(library)))}\n`)
      .join('');
  }

  if (name !== BUNDLE) {
    const libraries = include(['core/clock', 'core/commit', 'core/script', ...librariesOf(source, read)]);
    const run = 'return commit(script.flush_and_encode(main(cjson.decode(ARGV[1]), ARGV)))';
    return `${libraries}local main = ${asFunction(source)}\n${run}`;
  }

  // The bundle loads a script's libraries only if that script is in its table `wanted`.
  const needs = new Map(namesIn(source, 'script').map((script) => [script, librariesOf(read(script), read)]));
  const isWanted = (library: string): string =>
    [...needs].flatMap(([script, libraries]) => (libraries.has(library) ? [`wanted['${script}']`] : [])).join(' or ');
  return source.replace(DIRECTIVE, (directive, kind: string, target: string) =>
    kind === 'include'
      ? include(librariesOf(directive, read))
      : `${include(needs.get(target) ?? [], isWanted)}scripts['${target}'] = wanted['${target}'] and ${asFunction(read(target))}`,
  );
}
