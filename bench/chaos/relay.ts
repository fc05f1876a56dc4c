import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { Traps } from './wait.ts';

export interface Relay {
  /** Its host and port. */
  address: string;
  /**
   * Delivers the next request that matches, keeps the answer from its sender, and cuts their connection. Gives that
   * answer, or undefined if no such request came.
   */
  dropReply(request: RegExp): Promise<string | undefined>;
}

interface Request {
  bytes: Buffer;
  client: Socket;
  server: Socket;
}

/** A TCP proxy, which lasts as long as the run. While its target is away it hangs up on whoever calls. */
export async function startRelay(target: NetConnectOpts, host = '127.0.0.1'): Promise<Relay> {
  const traps = new Traps<Request>();
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ ...target, noDelay: true });
    server.on('error', () => {}).on('close', () => client.end());
    client.on('error', () => {}).on('close', () => server.destroy());
    server.pipe(client);
    client.on('data', (bytes) => {
      if (!server.writable) return;
      server.write(bytes);
      if (traps.pass({ bytes, client, server })) server.unpipe(client).end();
    });
  });
  await once(listener.listen(0, host).unref(), 'listening');

  return {
    address: `${host}:${(listener.address() as AddressInfo).port}`,
    async dropReply(request) {
      const caught = await traps.set(({ bytes }) => request.test(bytes.toString('latin1')), undefined);
      return caught && text(caught.server).catch(() => undefined);
    },
  };
}
