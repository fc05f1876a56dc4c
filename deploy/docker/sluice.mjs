#!/usr/bin/env node
// The image's `sluice` command. It is more than an entry point, because `docker compose exec` skips the entry point.
import { writeFileSync } from 'node:fs';
import { newId } from '../../dist/bin/ids.js';
import { redisUrl, workerIdPath } from './container.mjs';

const url = redisUrl(process.env);
if (url) process.env.REDIS_URL = url;
// Sluice hides REDIS_URL from agents, but does not know that this variable is a secret too.
delete process.env.REDIS_PASSWORD;

if (process.argv[2] === 'worker' && process.argv.length === 3) {
  // Each start gets a new id. With its old id, a restarted worker would renew the lease on jobs that died with it.
  const id = newId('worker');
  writeFileSync(workerIdPath(), id);
  process.argv.push('--id', id);
}

await import('../../dist/bin/main.js');
