// Shared by the launcher and the worker's health check.
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Not in the data directory, which all the replicas share. */
export const workerIdPath = () => join(tmpdir(), 'sluice-worker-id');

/** `REDIS_URL`, else the compose file's `redis` service. */
export function redisUrl({ REDIS_URL, REDIS_PASSWORD }) {
  return REDIS_URL || (REDIS_PASSWORD ? `redis://:${encodeURIComponent(REDIS_PASSWORD)}@redis:6379` : undefined);
}
