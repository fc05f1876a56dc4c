import { SetupError } from '../config/setup-error.ts';
import { refuseWindows, unusableDataDir } from './errors.ts';
import { tryMutex } from './mutex.ts';
import { socketFolder } from './sockets.ts';

export interface DataDirLock {
  release(): Promise<void>;
}

/** Makes this process the only `serve` on a data directory, until it releases the lock or dies. */
export async function lockDataDir(dataDir: string): Promise<DataDirLock> {
  refuseWindows(process.platform);
  try {
    const found = await tryMutex(socketFolder(dataDir), 'serve.lock');
    if ('release' in found) return { release: () => found.release() };
    throw new SetupError(
      `Another \`sluice serve\` (pid ${found.pid}) is already using the data directory ${dataDir}. ` +
        'Stop it, or set SLUICE_DATA_DIR to another folder to run a second one.',
    );
  } catch (error) {
    throw unusableDataDir(dataDir, error);
  }
}
