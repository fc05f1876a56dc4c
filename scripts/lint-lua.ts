// Runs luacheck on every Lua script as Redis gets it, and on every library with only the libraries that it includes.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { assemble, LIBRARY_TABLE, type ReadLua, readLua } from '../src/store/assemble.ts';

const OUTPUT = 'node_modules/.cache/lua';

const names = readdirSync('src/store/lua', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.lua'))
  .map((path) => path.slice(0, -'.lua'.length));
const libraries = [...names.filter((name) => name.startsWith('lib/')), 'lib/core/constants'];
const scripts = names.filter((name) => !name.startsWith('lib/'));

/** Maps each library's table to the members that the library defines. */
const members = new Map<string, string[]>();
for (const source of libraries.map(readLua)) {
  const table = LIBRARY_TABLE.exec(source)?.[1];
  const definitions = source.matchAll(new RegExp(`^(?:function )?${table}\\.(\\w+)(?:\\(| =)`, 'gm'));
  if (table)
    members.set(
      table,
      Array.from(definitions, ([, member = '']) => member),
    );
}

/** Assembles a library as a script that only includes it, so a missing `@include` shows as an undefined variable. */
const assembleLibrary = (name: string): string => {
  const read: ReadLua = (file) => (file === 'empty' ? `--- @include ${name.slice('lib/'.length)}` : readLua(file));
  return assemble('empty', read);
};

/** luacheck knows the fields of globals only, so misspelt members are found in a copy whose library tables are global. */
const withGlobalTables = (source: string): string =>
  source.replace(/^local (\w+) = \{\}(?=\ndo$)/gm, (line, table: string) => (members.has(table) ? '' : line));

const fields = (list: string[]): string =>
  `{ fields = { ${list.map((name) => `${name} = { other_fields = true }`).join(', ')} } }`;

// An assembled script may leave `now` or `args` unused, and its inner ARGV replaces the outer one on purpose.
const CONFIG = `
std = 'lua51'
max_line_length = false
read_globals = { 'ARGV', redis = ${fields(['call', 'error_reply'])}, cjson = ${fields(['decode', 'encode'])} }
ignore = { '2.1/now', '212/args', '212/ARGV' }
files['libraries'] = { ignore = { '241' } }
files['scripts'] = { ignore = { '241' } }
files['members'] = {
  only = { '14' },
  globals = { ${[...members].map(([table, list]) => `${table} = ${fields(list)}`).join(',\n')} },
}`;

function write(path: string, text: string): void {
  mkdirSync(dirname(`${OUTPUT}/${path}`), { recursive: true });
  writeFileSync(`${OUTPUT}/${path}`, text);
}

rmSync(OUTPUT, { recursive: true, force: true });
write('.luacheckrc', CONFIG);
for (const name of libraries) write(`libraries/${name}.lua`, assembleLibrary(name));
for (const name of scripts) {
  write(`scripts/${name}.lua`, assemble(name));
  write(`members/${name}.lua`, withGlobalTables(assemble(name)));
}

const { status, error } = spawnSync('luacheck', ['--quiet', '--codes', '--no-color', '.'], {
  cwd: OUTPUT,
  stdio: 'inherit',
});
if (error) console.error(`Could not run luacheck (${error.message}). On Debian and Ubuntu, install lua-check.`);
else if (status !== 0)
  console.error(`The paths above are assembled scripts in ${OUTPUT}. Fix their sources in src/store/lua.`);
process.exitCode = status ?? 1;
