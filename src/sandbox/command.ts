import { type FileHandle, open, unlink, writeFile } from 'node:fs/promises';
import { constants } from 'node:os';
import { singleQuote } from '../process/quote.ts';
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
  /** The argv prefix that sandboxes the command. Empty without a sandbox. */
  wrapper: string[];
  cwd: string;
  /** Identifies the command's processes. It must not be a prefix of another command's marker. */
  marker: string;
  /** A path prefix for the command's input and output files. */
  scratchPath: string;
  timeoutMs: number;
  signal: AbortSignal;
  stdin?: string;
  /** Receives standard output. The result then holds only standard error. */
  onStdout?: (chunk: Buffer) => void;
}

type ExitStatus = Omit<CommandResult, 'output'>;

export async function runProcessTree(host: Host, command: Command): Promise<CommandResult> {
  const { signal, scratchPath, stdin, onStdout } = command;
  signal.throwIfAborted();
  const problem = validate(command);
  if (problem) return { exitCode: CANNOT_RUN, timedOut: false, output: `The command was not run: ${problem}` };

  const output = new CappedOutput(MAX_OUTPUT_BYTES);
  let input: FileHandle | undefined;
  let stderr: OutputPipe | undefined;
  let stdout: OutputPipe | undefined;
  let status: ExitStatus;
  try {
    input = await openInput(`${scratchPath}.in`, stdin);
    stderr = await openOutputPipe(host, `${scratchPath}.err`, (chunk) => output.add(chunk));
    stdout = onStdout && (await openOutputPipe(host, `${scratchPath}.out`, onStdout));
    status = await supervise(host, command, [(stdout ?? stderr).fd, stderr.fd, input.fd]);
  } finally {
    stderr?.close();
    stdout?.close();
    await input?.close();
  }
  signal.throwIfAborted();
  return { ...status, output: output.text() };
}

/** Uses a file instead of a pipe, so that Sluice never blocks on a program that does not read its input. */
async function openInput(path: string, text: string | undefined): Promise<FileHandle> {
  if (text === undefined) return open('/dev/null');
  await writeFile(path, text, { mode: 0o600 });
  return open(path).finally(() => unlink(path));
}

/** The launcher reads its script on descriptor 0, so `fds` are output, errors, and then the input. */
async function supervise(host: Host, command: Command, fds: [number, number, number]): Promise<ExitStatus> {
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
  // The command starts only after the reaper, so it cannot outlive a worker that dies at any point.
  launcher.stdin?.end(launchScript(command));
  const status = await waitForExit(exited, command);
  await reaper.reap();
  launcher.kill('SIGKILL');
  await exited;
  return status;
}

function waitForExit(exited: Promise<number>, { timeoutMs, signal }: Command): Promise<ExitStatus> {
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
 * Builds the script that the launcher reads on stdin. The variables go in the script: in the environment, LD_PRELOAD
 * and the like would affect the wrapper outside the sandbox, and any user can read arguments. The braces keep a
 * truncated script from running.
 */
function launchScript({ env, argv }: Command): string {
  const exports = Object.entries(env)
    .filter(([name]) => name !== MARKER)
    .map(([name, value]) => `export ${name}=${singleQuote(value)}`);
  return ['{', ...exports, `${argv.map(singleQuote).join(' ')} <&3 3<&-`, 'exit $?', '}\n'].join('\n');
}

function validate({ argv, env }: Command): string | undefined {
  const badName = Object.keys(env).find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (badName !== undefined) return `"${badName}" is not a valid variable name. Use letters, digits and underscores.`;

  const variables = Object.entries(env).map(([name, value]) => [`the variable ${name}`, value] as const);
  for (const [what, value] of [...argv.map((item) => ['the command', item] as const), ...variables]) {
    if (value.includes('\0')) return `${what} contains a NUL byte. Write it as an escape, such as printf '\\0'.`;
    if (Buffer.byteLength(value) > MAX_ARGUMENT_BYTES) {
      return `${what} is longer than ${MAX_ARGUMENT_BYTES} bytes. Put the text in a file.`;
    }
  }
  return undefined;
}
