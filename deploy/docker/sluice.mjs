#!/usr/bin/env node
// The image's `sluice`. It is the command and not only the entry point, because `docker compose exec` skips that.
import { writeFileSync } from 'node:fs';
import { newId } from '../../dist/bin/ids.js';
import { redisUrl, workerIdPath } from './container.mjs';

const url = redisUrl(process.env);
if (url) process.env.REDIS_URL = url;
// Sluice keeps REDIS_URL from agents, but does not know this name for a secret.
delete process.env.REDIS_PASSWORD;

if (process.argv[2] === 'worker' && process.argv.length === 3) {
  // New at each start: under its old id, a restarted worker would renew the lease on jobs that died with it.
  const id = newId('worker');
  writeFileSync(workerIdPath(), id);
  process.argv.push('--id', id);
}

await import('../../dist/bin/main.js');
