// A lock between processes that the kernel gives back when its holder dies. Node has no flock, a pid can be reused,
// and a heartbeat mistakes a frozen holder for a dead one. A listening socket has none of these faults.
//
// The lock is a folder with its holder's socket inside. A contender renames a folder of its own into place, which
// succeeds only if the lock is missing or empty. No two sockets share a name, so a contender that clears away a dead
// holder's can never remove a living one's.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './errors.ts';
import { socketPath } from './sockets.ts';

export interface Mutex {
  /** A child process that inherits this holds the lock too, even after its parent's death. */
  descriptor(): number;
  release(): Promise<void>;
}

export interface Holder {
  /** Of the process that took the lock. It is for messages only. */
  readonly pid: number;
  readonly socket: string;
}

/** Takes the lock `name` in a `socketFolder`, or says who has it. */
export async function tryMutex(folder: string, name: string): Promise<Mutex | Holder> {
  const staging = `.${randomBytes(6).toString('base64url')}`;
  const entry = `${process.pid}${staging}`;
  const { listener, close } = quietListener();
  const release = async (): Promise<void> => {
    close();
    await rm(join(folder, name, entry), { force: true });
  };

  await mkdir(join(folder, staging));
  try {
    await once(listener.listen({ path: socketPath(folder, join(staging, entry)), exclusive: true }), 'listening');
    while (!(await movedInto(join(folder, staging), join(folder, name)))) {
      const holder = await livingHolder(folder, name);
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

/** Waits for the lock, and gives up with undefined at the signal. `whileHeld` is called for each holder in the way. */
export async function awaitMutex(
  folder: string,
  name: string,
  { signal, whileHeld }: { signal: AbortSignal; whileHeld(this: void, holder: Holder): void | Promise<void> },
): Promise<Mutex | undefined> {
  while (!signal.aborted) {
    const found = await tryMutex(folder, name);
    if ('release' in found) return found;
    await whileHeld(found);
    // The connection ends when the holder does. Polling would fill the backlog of one that never accepts, and macOS
    // reports a full backlog just as it does a dead listener.
    const connection = connect(found.socket).resume();
    await once(connection, 'close', { signal })
      .finally(() => connection.destroy())
      .catch(() => sleep(20));
  }
  return undefined;
}

/** Keeps connections open until it closes, and never keeps the process alive. */
function quietListener(): { listener: Server; close(this: void): void } {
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

/** Node has no public way to ask this of a server. */
function descriptorOf(listener: Server): number {
  return (listener as Server & { _handle: { fd: number } })._handle.fd;
}

async function movedInto(from: string, to: string): Promise<boolean> {
  try {
    await rename(from, to);
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOTEMPTY', 'EEXIST')) return false;
    throw error;
  }
}

/** Clears away what dead holders left. */
async function livingHolder(folder: string, name: string): Promise<Holder | undefined> {
  for (const entry of await readdir(join(folder, name))) {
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
    // A full backlog: the holder lives, but is frozen.
    if (hasCode(error, 'EAGAIN')) return true;
    if (hasCode(error, 'ECONNREFUSED', 'ECONNRESET', 'ENOENT', 'ENOTSOCK')) return false;
    throw error;
  } finally {
    connection.destroy();
  }
}
