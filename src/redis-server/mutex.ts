// A lock between processes that the kernel releases when its holder dies. Node has no flock, a pid can be reused, and
// a heartbeat mistakes a frozen holder for a dead one. A listening socket has none of these problems.
//
// The lock is a folder that contains its holder's socket. A contender renames its own folder into place, which succeeds
// only if the lock folder is missing or empty. Every socket has a unique name, so a contender that removes a dead
// holder's socket can never remove a live one.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './errors.ts';
import { socketPath } from './sockets.ts';

export interface Mutex {
  /** A child process that inherits this file descriptor holds the lock too, even after its parent's death. */
  descriptor(): number;
  release(): Promise<void>;
}

export interface Holder {
  /** The process that took the lock. Use it only in messages, because a pid can be reused. */
  readonly pid: number;
  readonly socket: string;
}

/** Takes the lock `name` in a `socketFolder`, or returns its current holder. */
export async function tryMutex(folder: string, name: string): Promise<Mutex | Holder> {
  const staging = `.${randomBytes(6).toString('base64url')}`;
  const entry = `${process.pid}${staging}`;
  const { listener, close } = createLockListener();
  const release = async (): Promise<void> => {
    close();
    await rm(join(folder, name, entry), { force: true });
  };

  await mkdir(join(folder, staging));
  try {
    await once(listener.listen({ path: socketPath(folder, join(staging, entry)), exclusive: true }), 'listening');
    while (!(await tryRename(join(folder, staging), join(folder, name)))) {
      const holder = await findLiveHolder(folder, name);
      if (holder) {
        close();
        return holder;
      }
    }
    return { descriptor: () => descriptorOf(listener), release };
  } catch (error) {
    close();
    throw error;
  } finally {
    await rm(join(folder, staging), { recursive: true, force: true });
  }
}

/** Waits for the lock, or returns undefined if `signal` aborts first. Calls `whileHeld` for each holder that it waits for. */
export async function awaitMutex(
  folder: string,
  name: string,
  { signal, whileHeld }: { signal: AbortSignal; whileHeld(this: void, holder: Holder): void | Promise<void> },
): Promise<Mutex | undefined> {
  while (!signal.aborted) {
    const found = await tryMutex(folder, name);
    if ('release' in found) return found;
    await whileHeld(found);
    // The connection closes when the holder releases the lock or dies. Polling would fill the backlog of a holder that
    // never accepts, and macOS reports a full backlog with the same error as a dead listener.
    const connection = connect(found.socket).resume();
    await once(connection, 'close', { signal })
      .finally(() => connection.destroy())
      .catch(() => sleep(20));
  }
  return undefined;
}

/** A server that holds its waiters' connections open until `close`. It never keeps the process alive. */
function createLockListener(): { listener: Server; close(this: void): void } {
  const waiters = new Set<Socket>();
  const listener = createServer((waiter) => {
    waiters.add(waiter);
    waiter.on('error', () => waiter.destroy()).on('close', () => waiters.delete(waiter));
    waiter.unref().resume();
  }).unref();
  return {
    listener,
    close() {
      listener.close();
      for (const waiter of waiters) waiter.destroy();
    },
  };
}

/** Node has no public API for a server's file descriptor. */
function descriptorOf(listener: Server): number {
  return (listener as Server & { _handle: { fd: number } })._handle.fd;
}

async function tryRename(from: string, to: string): Promise<boolean> {
  try {
    await rename(from, to);
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST')) return false;
    throw error;
  }
}

/** Returns the live holder, if there is one, and removes the sockets of dead holders. */
async function findLiveHolder(folder: string, name: string): Promise<Holder | undefined> {
  // The last holder may have removed the lock folder since the failed rename.
  const entries = await readdir(join(folder, name)).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return [];
    throw error;
  });
  for (const entry of entries) {
    const socket = socketPath(folder, join(name, entry));
    if (await isListening(socket)) return { pid: Number.parseInt(entry, 10), socket };
    await rm(join(folder, name, entry), { recursive: true, force: true });
  }
  return undefined;
}

async function isListening(socket: string): Promise<boolean> {
  const connection = connect(socket);
  try {
    await once(connection, 'connect');
    return true;
  } catch (error) {
    // The backlog is full, so the holder is alive but frozen.
    if (hasCode(error, 'EAGAIN')) return true;
    if (hasCode(error, 'ECONNREFUSED', 'ECONNRESET', 'ENOENT', 'ENOTSOCK')) return false;
    throw error;
  } finally {
    connection.destroy();
  }
}
