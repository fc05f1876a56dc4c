import { pino } from 'pino';
import { findRedis } from '../../src/redis-server/binary.ts';

/** Finds or fetches Redis once for all the tests. */
export default async function ({ provide }) {
  provide('redis', await findRedis({ env: process.env, log: pino() }));
}
