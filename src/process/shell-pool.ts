// Starting a process from Node copies the page tables of the whole heap. In a worker that blocks the event loop for
// milliseconds, and costs several times what a typical git command does. A shell is small, so it forks cheaply.
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import pLimit from 'p-limit';
import { singleQuote } from './quote.ts';
import {
  exitStatus,
  failedToStart,
  MAX_OUTPUT_BYTES,
  type RunOptions,
  type RunResult,
  runProcess,
  watch,
} from './run.ts';
import { type ChildProcess, setKeepsAlive, startProcess } from './start.ts';

const IDLE_MS = 5000;
/** With this many shells the cores are usually busy, so a command waits a moment for one of them before it adds another. */
const AMPLE_SHELLS = 16;
const WAIT_FOR_SHELL_MS = 20;
/** Input is sent as part of the shell's script. Above this size, parsing it costs more than a direct start. */
const MAX_INPUT_BYTES = 32 * 1024;
/** What a shell reports for a program that it cannot find. */
const NOT_FOUND = 127;
/** A shell reports signal N as 128 + N. Git uses the codes up to this one itself. */
const MAX_EXIT_CODE = 129;
const CODE_DIGITS = 3;

/** Shells that are waiting for a command, with the timer that ends each. */
const idleShells = new Map<ChildProcess, NodeJS.Timeout>();
/** Shells are acquired one at a time, so that a burst of commands reuses those that become free meanwhile. */
const acquiring = pLimit(1);
let shellCount = 0;
/** Wakes the one command that is waiting for a shell. */
let onRelease: (() => void) | undefined;

/**
 * Like `runProcess` with `detached`, but starts the program from a shell that is kept for later calls. It differs in
 * two ways: the exit codes 127 and above 129 count as a missing program and a signal, and the call does not wait for
 * processes that the program leaves behind.
 */
export async function runPooled(
  program: string,
  args: string[],
  options: Omit<RunOptions, 'detached'>,
): Promise<RunResult> {
  const { input, inputFile, outputFile, signal } = options;
  if (inputFile || outputFile || (input?.length ?? 0) > MAX_INPUT_BYTES) {
    return runProcess(program, args, { ...options, detached: true });
  }
  let result: RunResult;
  try {
    const command = formatCommand(program, args, options);
    result = await runIn(await acquiring(() => acquireShell(signal)), command, options);
  } catch (error) {
    result = failedToStart(error);
  }
  signal?.throwIfAborted();
  return result;
}

async function acquireShell(signal: AbortSignal | undefined): Promise<ChildProcess> {
  signal?.throwIfAborted();
  if (idleShells.size === 0 && shellCount >= AMPLE_SHELLS) await waitForRelease();
  // The most recently used shell is taken, so that spare ones reach their idle time.
  const idle = [...idleShells.keys()].at(-1);
  if (idle) {
    removeFromPool(idle);
    setKeepsAlive(idle, true);
    return idle;
  }
  // Each shell has its own process group, so that stopping a command affects no other.
  const shell = await startProcess('/bin/sh', [], { cwd: '/', env: {}, detached: true, signal });
  shellCount++;
  return shell.once('exit', () => {
    shellCount--;
    removeFromPool(shell);
  });
}

/** The wait is bounded, because the busy shells may all be running long commands, such as fetches. */
async function waitForRelease(): Promise<void> {
  const timer = setTimeout(() => onRelease?.(), WAIT_FOR_SHELL_MS);
  await new Promise<void>((resolve) => {
    onRelease = resolve;
  });
  clearTimeout(timer);
}

/** An idle shell does not keep this process alive, and exits with it because its input closes. */
function releaseShell(shell: ChildProcess): void {
  setKeepsAlive(shell, false);
  const retire = (): void => {
    removeFromPool(shell);
    shell.stdin?.end();
  };
  idleShells.set(shell, setTimeout(retire, IDLE_MS).unref());
  onRelease?.();
}

function removeFromPool(shell: ChildProcess): void {
  clearTimeout(idleShells.get(shell));
  idleShells.delete(shell);
}

/** After the command, the shell writes a random delimiter and the exit code to both of its output streams. */
async function runIn(shell: ChildProcess, command: string, options: RunOptions): Promise<RunResult> {
  const delimiter = randomUUID();
  const watcher = watch(shell, { ...options, detached: true });
  const read = (stream: unknown, maxBytes = MAX_OUTPUT_BYTES) =>
    readUntil(stream as Socket, delimiter, maxBytes, () => watcher.stop('output'));
  const reading = Promise.all([read(shell.stdout, options.maxBytes), read(shell.stderr)]);
  const report = `printf '${delimiter}%${CODE_DIGITS}d' $code`;
  shell.stdin?.write(`${command}; code=$?; ${report}; ${report} >&2\n`);

  const [stdout, stderr] = await reading;
  const code = watcher.isStopping || stderr.code === undefined ? undefined : stdout.code;
  if (code === undefined) await watcher.closed;
  watcher.dispose();
  if (code !== undefined) releaseShell(shell);

  const output = { stdout: stdout.content, stderr: stderr.content.toString().trim(), exceeded: watcher.exceeded };
  if (code === undefined) return { ...output, exitCode: undefined, status: exitStatus(shell) };
  if (code === NOT_FOUND) return failedToStart(Object.assign(new Error(output.stderr), { code: 'ENOENT' }));
  if (code > MAX_EXIT_CODE) return { ...output, exitCode: undefined, status: `signal ${code - 128}` };
  return { ...output, exitCode: code, status: `exit code ${code}` };
}

/** Reads up to the delimiter, and the exit code after it. There is no code if the stream closes or overflows first. */
function readUntil(
  stream: Socket,
  delimiter: string,
  maxBytes: number,
  onOverflow: () => void,
): Promise<{ content: Buffer; code?: number }> {
  const reportBytes = delimiter.length + CODE_DIGITS;
  const chunks: Buffer[] = [];
  let bytes = 0;
  /** The latest bytes, which may hold the start of the report. */
  let tail: Buffer = Buffer.alloc(0);

  return new Promise((resolve) => {
    const finish = (code?: number): void => {
      stream.off('data', onData).off('close', onClose);
      resolve({ content: Buffer.concat([...chunks, tail]), code });
    };
    const onClose = (): void => finish();
    const onData = (chunk: Buffer): void => {
      const window = Buffer.concat([tail, chunk]);
      const found = window.indexOf(delimiter);
      const isComplete = found >= 0 && window.length >= found + reportBytes;
      const end = isComplete ? found : Math.max(0, window.length - reportBytes);
      tail = window.subarray(isComplete ? window.length : end);
      bytes += end;
      if (bytes > maxBytes) {
        onOverflow();
        return finish();
      }
      chunks.push(window.subarray(0, end));
      if (isComplete) finish(Number(window.toString('latin1', found + delimiter.length, found + reportBytes)));
    };
    stream.on('data', onData).on('close', onClose);
  });
}

/** The command runs in a subshell, so that its folder and variables do not reach the next one. */
function formatCommand(program: string, args: string[], { env, cwd = process.cwd(), input }: RunOptions): string {
  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const steps = [
    `cd -P ${quote(cwd)} || exit ${NOT_FOUND}`,
    'unset PWD OLDPWD',
    ...variables.map((variable) => `export ${quote(variable)}`),
    `exec ${[program, ...args].map(quote).join(' ')}`,
  ];
  const subshell = `(${steps.join('; ')})`;
  return input?.length ? `printf '${toPrintfFormat(input)}' 2>/dev/null | ${subshell}` : `${subshell} </dev/null`;
}

function quote(word: string): string {
  if (word.includes('\0')) throw new Error('An argument or a variable contains a NUL byte.');
  return singleQuote(word);
}

/** Writes every byte that could mean something to the shell or to `printf` as an octal escape. */
function toPrintfFormat(bytes: Buffer): string {
  return bytes
    .toString('latin1')
    .replace(/[^\w ./]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
}
