import { type FileHandle, open, unlink, writeFile } from 'node:fs/promises';
import { constants } from 'node:os';
import { startProcess } from '../process/start.ts';
import { type OutputPipe, openOutputPipe } from './fifo.ts';
import type { Host } from './host.ts';
import { CappedOutput } from './output.ts';
import { MARKER, startReaper } from './reaper.ts';
import type { CommandResult } from './types.ts';

const MAX_OUTPUT_BYTES = 30_000;
/** Linux takes no more than 128 KiB in one argument or variable. */
const MAX_ARGUMENT_BYTES = 120_000;
/** Node fires a longer timer at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** What a shell exits with when it cannot start a command. */
const CANNOT_RUN = 126;

export interface Command {
  /** The program, by its absolute path, and its arguments. */
  argv: string[];
  env: Record<string, string>;
  /** The program, with its arguments, that confines the command. Empty for none. */
  wrapper: string[];
  cwd: string;
  /** Unique to this command, and the start of no other's. */
  marker: string;
  /** The start of some free paths, for its input and output. */
  scratchPath: string;
  timeoutMs: number;
  signal: AbortSignal;
  stdin?: string;
  /** Takes standard output, which leaves only standard error in the result. */
  onStdout?: (chunk: Buffer) => void;
}

type Ending = Omit<CommandResult, 'output'>;

export async function runProcessTree(host: Host, command: Command): Promise<CommandResult> {
  const { signal, scratchPath, stdin, onStdout } = command;
  signal.throwIfAborted();
  const fault = findFault(command);
  if (fault) return { exitCode: CANNOT_RUN, timedOut: false, output: `The command was not run: ${fault}` };

  const output = new CappedOutput(MAX_OUTPUT_BYTES);
  let input: FileHandle | undefined;
  let errors: OutputPipe | undefined;
  let results: OutputPipe | undefined;
  let ending: Ending;
  try {
    input = await openInput(`${scratchPath}.in`, stdin);
    errors = await openOutputPipe(host, `${scratchPath}.err`, (chunk) => output.add(chunk));
    results = onStdout && (await openOutputPipe(host, `${scratchPath}.out`, onStdout));
    ending = await supervise(host, command, [(results ?? errors).fd, errors.fd, input.fd]);
  } finally {
    errors?.close();
    results?.close();
    await input?.close();
  }
  signal.throwIfAborted();
  return { ...ending, output: output.text() };
}

/** A file and not a pipe, so that nothing has to wait for a program that never reads it. */
async function openInput(path: string, text: string | undefined): Promise<FileHandle> {
  if (text === undefined) return open('/dev/null');
  await writeFile(path, text, { mode: 0o600 });
  return open(path).finally(() => unlink(path));
}

/** The launcher reads its script on descriptor 0, so `fds` are output, errors, and then the input. */
async function supervise(host: Host, command: Command, fds: [number, number, number]): Promise<Ending> {
  const [program, ...args] = [...command.wrapper, '/bin/sh', '-s'];
  const launcher = await startProcess(program, args, {
    cwd: command.cwd,
    env: { [MARKER]: command.marker },
    detached: true,
    stdio: ['pipe', ...fds],
  });
  const exited = new Promise<number>((resolve) => {
    launcher.once('exit', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });

  const reaper = await startReaper(host, command.marker, launcher.pid).catch((error: unknown) => {
    launcher.stdin?.destroy();
    throw error;
  });
  // Only now does the command start, so there is no moment at which the worker's death would leave it running.
  launcher.stdin?.end(launchScript(command));
  const ending = await firstEnding(exited, command);
  await reaper.reap();
  launcher.kill('SIGKILL');
  await exited;
  return ending;
}

function firstEnding(exited: Promise<number>, { timeoutMs, signal }: Command): Promise<Ending> {
  return new Promise((resolve) => {
    const end = (exitCode: number | null, timedOut = false) => {
      clearTimeout(timer);
      signal.removeEventListener('abort', onAbort);
      resolve({ exitCode, timedOut });
    };
    const onAbort = () => end(null);
    const timer = timeoutMs > MAX_TIMEOUT_MS ? undefined : setTimeout(end, timeoutMs, null, true);
    signal.addEventListener('abort', onAbort);
    if (signal.aborted) onAbort();
    void exited.then(end);
  });
}

/**
 * The variables travel in the launcher's input. In its environment, LD_PRELOAD and the like would act on the wrapper,
 * outside the sandbox; in its arguments, any user could read them. The braces keep half a script from running.
 */
function launchScript({ env, argv }: Command): string {
  const exports = Object.entries(env)
    .filter(([name]) => name !== MARKER)
    .map(([name, value]) => `export ${name}=${quote(value)}`);
  return ['{', ...exports, `${argv.map(quote).join(' ')} <&3 3<&-`, 'exit $?', '}\n'].join('\n');
}

function quote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

function findFault({ argv, env }: Command): string | undefined {
  const badName = Object.keys(env).find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (badName !== undefined) return `"${badName}" is no name for a variable. Use letters, digits and underscores.`;

  const variables = Object.entries(env).map(([name, value]) => [`the variable ${name}`, value] as const);
  for (const [what, value] of [...argv.map((item) => ['it', item] as const), ...variables]) {
    if (value.includes('\0')) return `${what} holds a NUL byte. Write that as an escape, such as printf '\\0'.`;
    if (Buffer.byteLength(value) > MAX_ARGUMENT_BYTES) {
      return `${what} is longer than ${MAX_ARGUMENT_BYTES} bytes. Put the text in a file.`;
    }
  }
  return undefined;
}
