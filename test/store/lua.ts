import { readLua } from '../../src/store/assemble.ts';
import { createScripts } from '../../src/store/scripts.ts';

/** Returns a function that runs `source` as a script, so that a test can call a Lua library directly. */
export function scriptFrom(client, source) {
  const run = createScripts(client, (name) => (name === 'test' ? source : readLua(name)));
  return (args) => run('test', args);
}
