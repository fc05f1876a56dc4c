import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A simulated Git LFS server: the batch API with basic transfers. */
export async function serveLfs() {
  const objects = new Map();
  const requests = [];
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;

  async function answer(request, response) {
    const [body, oid] = [await buffer(request), request.url.slice(1)];
    requests.push(`${request.method} ${request.url}`);
    if (request.method === 'PUT') objects.set(oid, body);
    if (request.method !== 'POST') return response.end(objects.get(oid));
    const { operation, objects: wanted = [] } = JSON.parse(body);
    const withActions = wanted.map((it) => ({ ...it, actions: { [operation]: { href: `${url}/${it.oid}` } } }));
    response.setHeader('content-type', 'application/vnd.git-lfs+json');
    response.end(JSON.stringify({ objects: withActions }));
  }

  return {
    url,
    requests,
    contents: () => [...objects.values()].map(String),
    /** Stores `content`, and returns its pointer. */
    add(content) {
      const oid = createHash('sha256').update(content).digest('hex');
      objects.set(oid, content);
      return `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${content.length}\n`;
    },
  };
}
