import { execFileSync } from 'node:child_process';
import { appendFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../../src/workspace/files/disk.ts';
import { isIsolated } from './namespaces.ts';

const MEGABYTES = 48;

/** A small tmpfs, so that the run never fills a real disk. */
export class Disk {
  isFull = false;
  readonly #path: string;

  constructor(path: string) {
    if (!isIsolated()) throw new Error('Refusing to mount a disk outside the run’s own mount namespace.');
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${MEGABYTES}m,mode=700`, 'chaos', path]);
    this.#path = path;
  }

  /** Keeps the disk full for `ms`, including any space that is freed meanwhile. */
  async fill(ms: number): Promise<void> {
    const [filler, bytes] = [join(this.#path, 'filler'), Buffer.alloc(MEGABYTES * 2 ** 20)];
    const topUp = () => appendFile(filler, bytes).catch(ignoring('ENOSPC'));
    this.isFull = true;
    await topUp();
    for (const end = performance.now() + ms; performance.now() < end; await sleep(50)) await topUp();
    await rm(filler);
    this.isFull = false;
  }

  unmount(): void {
    execFileSync('umount', ['--lazy', this.#path]);
  }
}
