// Redis cannot load Lua modules, so each script is assembled into one source with the libraries that it uses.
import { readFileSync } from 'node:fs';
import { JOB_STATES, TRANSITIONS } from '../jobs/states.ts';
import { WRITE_REFUSALS } from './connection.ts';
import { STORED_JOB_FIELDS } from './keys.ts';

/** Returns the source of `lua/<name>.lua`. */
export type ReadLua = (name: string) => string;

export const BUNDLE = 'bundle';

/** `--- @include core/hash` adds a library from lua/lib. `--- @script jobs/claim` adds a script to the bundle. */
const DIRECTIVE = /^ *--- @(include|script) (\S+)$/gm;
/** A library starts by declaring its one table. */
export const LIBRARY_TABLE = /^local (\w+) = \{\}$/m;

function toLua(value: unknown): string {
  if (Array.isArray(value)) return `{ ${value.map(toLua).join(', ')} }`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, inner]) => `\n${name} = ${toLua(inner)},`);
  return `{${fields.join('')}\n}`;
}

/** These values make up the library `core/constants`, which has no file. */
const CONSTANTS = {
  JOB_STATES,
  STORED_JOB_FIELDS,
  TRANSITIONS,
  WRITE_REFUSALS: WRITE_REFUSALS.join(' '),
};

export const readLua: ReadLua = (name) => {
  if (name !== 'lib/core/constants') return readFileSync(new URL(`lua/${name}.lua`, import.meta.url), 'utf8');
  const members = Object.entries(CONSTANTS).map(([member, value]) => `constants.${member} = ${toLua(value)}`);
  return ['local constants = {}', ...members].join('\n');
};

const namesIn = (source: string, directive: 'include' | 'script'): string[] =>
  [...source.matchAll(DIRECTIVE)].filter(([, kind]) => kind === directive).map(([, , name = '']) => name);

export const bundledScripts = (): Set<string> => new Set(namesIn(readLua(BUNDLE), 'script'));

/**
 * Returns a script's whole source, with each library once and before its first user. A script gets its named arguments
 * as `args`, any large or binary values as ARGV[2..], and the time as `now`. Its result is returned as JSON.
 */
export function assemble(name: string, read = readLua): string {
  const included = new Set<string>();
  const withoutDirectives = (source: string): string => source.replace(DIRECTIVE, '');
  const librariesOf = (source: string): string => namesIn(source, 'include').map(include).join('');

  function include(library: string): string {
    if (included.has(library)) return '';
    included.add(library);
    const source = read(`lib/${library}`);
    // The block hides the library's other locals, so they do not count against Lua's limit of 200.
    const scoped = LIBRARY_TABLE.test(source) ? `${source.replace(LIBRARY_TABLE, '$&\ndo')}\nend` : source;
    return `${librariesOf(source)}${withoutDirectives(scoped)}\n`;
  }

  function define(script: string, variable: string): string {
    const source = read(script);
    return `${librariesOf(source)}${variable} = function(args, ARGV)\n${withoutDirectives(source)}\nend`;
  }

  if (name === BUNDLE) {
    return read(name).replace(DIRECTIVE, (_, kind: string, target: string) =>
      kind === 'include' ? include(target) : define(target, `scripts['${target}']`),
    );
  }
  return [
    ...['core/clock', 'core/commit', 'core/script'].map(include),
    define(name, 'local main'),
    'return commit(script.flush_and_encode(main(cjson.decode(ARGV[1]), ARGV)))',
  ].join('\n');
}
