import { execFileSync } from 'node:child_process';
import { appendFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../src/workspace/files/disk.ts';
import { isEnclosed } from './namespaces.ts';

const MEGABYTES = 48;

/** A small file system in memory. Only one of these is ever filled. */
export class Disk {
  isFull = false;
  readonly #path: string;

  constructor(path: string) {
    if (!isEnclosed()) throw new Error('A disk is mounted only in a mount namespace of the run’s own.');
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${MEGABYTES}m,mode=700`, 'chaos', path]);
    this.#path = path;
  }

  /** Takes all the room, and whatever comes free meanwhile. */
  async fill(ms: number): Promise<void> {
    const [ballast, bytes] = [join(this.#path, 'ballast'), Buffer.alloc(MEGABYTES * 2 ** 20)];
    const topUp = () => appendFile(ballast, bytes).catch(ignoring('ENOSPC'));
    this.isFull = true;
    await topUp();
    for (const end = performance.now() + ms; performance.now() < end; await sleep(50)) await topUp();
    await rm(ballast);
    this.isFull = false;
  }

  unmount(): void {
    execFileSync('umount', ['--lazy', this.#path]);
  }
}
