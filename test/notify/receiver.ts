import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const SECRET = `whsec_${Buffer.from('a made-up secret for these tests').toString('base64')}`;

/** A server on loopback that records requests. `respond` gives [status, body, headers], and a test may replace it. */
export async function startReceiver(respond = () => [200]) {
  const receiver = { requests: [], respond, bodies: () => receiver.requests.map(({ json }) => json) };
  async function handle(request, response) {
    const body = await text(request);
    const seen = { url: new URL(request.url, receiver.url), headers: request.headers, body, json: JSON.parse(body) };
    receiver.requests.push(seen);
    const [status, answer = '', headers] = receiver.respond(seen);
    response.writeHead(status, headers).end(typeof answer === 'string' ? answer : JSON.stringify(answer));
  }
  const server = createServer((request, response) => void handle(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}` });
}
