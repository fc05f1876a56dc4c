// Runs luacheck twice: on every script as Redis gets it, and on every source file by itself.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { assemble, readLua, tableOf } from '../src/store/assemble.ts';

const OUTPUT = 'node_modules/.cache/lua';

const names = readdirSync('src/store/lua', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.lua'))
  .map((path) => path.slice(0, -'.lua'.length));
const isLibrary = (name: string): boolean => name.startsWith('lib/');

const fields = (list: string[]): string =>
  `{ fields = { ${list.map((name) => `${name} = { other_fields = true }`).join(', ')} } }`;

/** Returns the luacheck definitions of the library tables that a file may use: its own, and those that it includes. */
function tablesFor(name: string): string[] {
  const tables = new Set<string>();
  assemble(name, (file) => {
    const source = readLua(file);
    const table = isLibrary(file) && tableOf(source);
    if (table) tables.add(`${table.name} = ${fields(table.members)}`);
    return source;
  });
  return [...tables];
}

function write(path: string, text: string): void {
  mkdirSync(dirname(`${OUTPUT}/${path}`), { recursive: true });
  writeFileSync(`${OUTPUT}/${path}`, text);
}

// An assembled script need not use `now`, its arguments, or every library table that comes with another.
const config = [
  "std = 'lua51'",
  'max_line_length = false',
  `read_globals = { 'ARGV', redis = ${fields(['call', 'error_reply'])}, cjson = ${fields(['decode', 'encode'])} }`,
  "files.assembled = { ignore = { '2.1/now', '212/args', '212/ARGV', '241' } }",
  "files.sources = { only = { '11', '14' }, read_globals = { 'args', 'commit', 'now' } }",
];

rmSync(OUTPUT, { recursive: true, force: true });
for (const name of names) {
  const source = readLua(name);
  if (!isLibrary(name)) write(`assembled/${name}.lua`, assemble(name));
  // luacheck knows the fields of globals only. So library tables are global here, which shows a misspelt member or a
  // missing `@include`.
  const table = isLibrary(name) && tableOf(source);
  write(`sources/${name}.lua`, table ? source.replace(`local ${table.name} = {}`, '') : source);
  config.push(`files['sources/${name}.lua'] = { globals = { ${tablesFor(name).join(', ')} } }`);
}
write('.luacheckrc', config.join('\n'));

const options = ['--quiet', '--codes', '--no-color', '.'];
const { status, error } = spawnSync('luacheck', options, { cwd: OUTPUT, stdio: 'inherit' });
if (error) console.error(`Could not run luacheck (${error.message}). On Debian and Ubuntu, install lua-check.`);
else if (status !== 0) console.error(`The paths above are copies in ${OUTPUT}. Fix the files in src/store/lua.`);
process.exitCode = status ?? 1;
