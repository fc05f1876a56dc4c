// A worker for a test to kill: it runs one command.
import { createShells } from '../../src/sandbox/shells.ts';

const { options, root, command } = JSON.parse(process.argv[2]);
const shell = await (await createShells(options)).open({ root, objectDirs: [] }, {});
await shell.run(command, { timeoutMs: 300_000, signal: new AbortController().signal });
