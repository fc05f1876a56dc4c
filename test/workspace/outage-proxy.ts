import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Puts a TCP proxy before a test's own server, and returns the same URL through it, with ways to make it fail. */
export async function behindProxy(target: string) {
  const url = new URL(target);
  const targetPort = Number(url.port);
  const forward = (client) => {
    const server = connect({ host: '127.0.0.1', port: targetPort, allowHalfOpen: true });
    client.pipe(server.on('error', () => client.destroy())).pipe(client);
  };
  let handle = forward;
  const clients = new Set();
  const proxy = createServer({ allowHalfOpen: true }, (client) => {
    clients.add(client.on('error', () => {}));
    handle(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  url.port = `${proxy.address().port}`;
  const close = () => {
    for (const client of clients) client.destroy();
    return new Promise((resolve) => proxy.close(resolve));
  };
  onTestFinished(close);

  return {
    url: url.href,
    connections: () => clients.size,
    refuse: close,
    hang: () => void (handle = () => {}),
    drop: () => void (handle = (client) => client.once('data', () => client.resetAndDestroy())),
    answer(status: number) {
      const reply = `HTTP/1.1 ${status} No\r\nwww-authenticate: Basic\r\ncontent-length: 0\r\nconnection: close\r\n\r\n`;
      handle = (client) => client.once('data', () => client.end(reply));
    },
    async resume() {
      handle = forward;
      if (!proxy.listening) await once(proxy.listen(Number(url.port), '127.0.0.1'), 'listening');
    },
  };
}
