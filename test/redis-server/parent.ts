// A stand-in for `sluice serve`, in a process that a test can kill or freeze.
import { spawn } from 'node:child_process';
import { lockDataDir } from '../../src/redis-server/lock.ts';

const [role, dataDir = ''] = process.argv.slice(2);
process.stdin.resume();
await lockDataDir(dataDir);

if (role === 'lock') {
  console.log(spawn('sleep', ['90'], { stdio: 'ignore' }).pid);
} else {
  const { pino } = await import('pino');
  const { startEmbeddedRedis } = await import('../../src/redis-server/server.ts');
  const { socket } = await startEmbeddedRedis({ dataDir, env: process.env, log: pino({ level: 'silent' }) });
  process.on('SIGINT', () => console.log('interrupted'));
  process.stdin.on('end', () => process.exit());
  console.log(socket);
}
