import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { Interceptors } from './wait.ts';

export interface TcpProxy {
  /** The proxy's host and port. */
  address: string;
  /**
   * Forwards the next matching request, withholds the reply, and closes the connection. Returns that reply, or
   * undefined if no request matched in time.
   */
  dropReply(request: RegExp): Promise<string | undefined>;
}

interface Request {
  bytes: Buffer;
  client: Socket;
  server: Socket;
}

/** A TCP proxy that lives as long as the run. While its target is down, it closes incoming connections. */
export async function startProxy(target: NetConnectOpts, host = '127.0.0.1'): Promise<TcpProxy> {
  const interceptors = new Interceptors<Request>();
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ ...target, noDelay: true });
    server.on('error', () => {}).on('close', () => client.end());
    client.on('error', () => {}).on('close', () => server.destroy());
    server.pipe(client);
    client.on('data', (bytes) => {
      if (!server.writable) return;
      server.write(bytes);
      if (interceptors.offer({ bytes, client, server })) server.unpipe(client).end();
    });
  });
  await once(listener.listen(0, host).unref(), 'listening');

  return {
    address: `${host}:${(listener.address() as AddressInfo).port}`,
    async dropReply(request) {
      const caught = await interceptors.next(({ bytes }) => request.test(bytes.toString('latin1')), undefined);
      return caught && text(caught.server).catch(() => undefined);
    },
  };
}
