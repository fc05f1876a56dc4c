import { closeSync, constants, openSync, readSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { runPooled } from '../process/shell-pool.ts';
import type { Host } from './host.ts';

/** The most that Linux lets a pipe hold. */
const PIPE_BYTES = 1024 * 1024;

/** Creates a named pipe and opens it for reading. The descriptor is also a writer, so it never reports end of file. */
export async function openFifo(host: Host, path: string): Promise<number> {
  const { exitCode, stderr, status } = await runPooled('mkfifo', ['-m', '600', path], {
    env: host.helperEnv,
    cwd: '/',
  });
  if (exitCode !== 0) throw new Error(`mkfifo failed: ${stderr || status}`);
  return openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
}

/** Whether any process, in any container, still has the named pipe open for reading. */
export function hasReader(path: string): boolean {
  try {
    closeSync(openSync(path, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== 'ENXIO' && code !== 'ENOENT';
  }
}

export interface OutputPipe {
  /** The end to give to a command. */
  fd: number;
  /** Delivers what has been written so far and closes the pipe, without waiting for whoever else holds it. */
  close(): void;
}

/** Opens a real pipe. Node gives a child sockets instead, on which `echo > /dev/stderr` fails. */
export async function openOutputPipe(host: Host, path: string, onData: (chunk: Buffer) => void): Promise<OutputPipe> {
  const readEnd = await openFifo(host, path);
  const writeEnd = openSync(path, constants.O_WRONLY);
  unlinkSync(path);
  const reader = new Socket({ fd: readEnd, writable: false });
  reader.on('data', onData).on('error', (error) => onData(Buffer.from(`\n[Output lost: ${error.message}]\n`)));
  return {
    fd: writeEnd,
    close() {
      closeSync(writeEnd);
      if (!reader.destroyed) onData(readWaiting(readEnd));
      reader.destroy();
    },
  };
}

function readWaiting(fd: number): Buffer {
  const buffer = Buffer.allocUnsafe(PIPE_BYTES);
  try {
    return buffer.subarray(0, readSync(fd, buffer));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return Buffer.alloc(0);
    throw error;
  }
}
