// Dumps Redis's keys as the commands that create them. Any server can run those, but not every server can read
// another's RDB file.
import { isUtf8 } from 'node:buffer';

const toJson = (bytes) => (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') });
const fromJson = (word) => (word.base64 === undefined ? word : Buffer.from(word.base64, 'base64'));

/** For each type, this gives the command that reads a key and the commands that write the value back. */
const TYPES = {
  string: { read: ['GET'], write: (key, value) => [['SET', key, value]] },
  hash: { read: ['HGETALL'], write: (key, pairs) => [['HSET', key, ...pairs]] },
  list: { read: ['LRANGE', 0, -1], write: (key, items) => items.map((item) => ['RPUSH', key, item]) },
  set: { read: ['SMEMBERS'], write: (key, members) => [['SADD', key, ...members]] },
  zset: { read: ['ZRANGE', 0, -1, 'WITHSCORES'], write: (key, pairs) => [['ZADD', key, ...pairs.toReversed()]] },
  stream: {
    read: ['XRANGE', '-', '+'],
    write: (key, entries) => entries.map(([id, pairs]) => ['XADD', key, id, ...pairs]),
  },
};

/** No other client may write during the dump. */
export async function dump(redis) {
  const commands = [];
  for (const key of (await redis.keys('*')).sort()) {
    const [type, expiresAt] = [await redis.type(key), await redis.pexpiretime(key)];
    if (type === 'none') continue;
    const [command, ...args] = TYPES[type].read;
    // A script returns the reply in Redis's own shape, which the client would otherwise convert.
    const value = await redis.evalBuffer(`return redis.call('${command}', KEYS[1], unpack(ARGV))`, 1, key, ...args);
    if (value) commands.push(...TYPES[type].write(key, value));
    if (expiresAt > 0) commands.push(['PEXPIREAT', key, expiresAt]);
  }
  return commands.map((words) => words.map((word) => toJson(Buffer.from(Buffer.isBuffer(word) ? word : `${word}`))));
}

export const restore = (redis, commands) =>
  Promise.all(commands.map(([command, ...args]) => redis.call(command, ...args.map(fromJson))));
