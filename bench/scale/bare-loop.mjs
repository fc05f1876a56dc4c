// Makes the same requests as a batch of agents, and saves nothing. It reads its settings from standard input.
import { json } from 'node:stream/consumers';

const { url, key, bodies, jobs, atOnce } = await json(process.stdin);
let left = jobs;

async function replay() {
  while (left-- > 0) {
    for (const body of bodies) {
      const request = { method: 'POST', headers: { 'x-api-key': key }, body: JSON.stringify(body) };
      const response = await fetch(`${url}/v1/messages`, request);
      const text = await response.text();
      if (!response.ok) throw new Error(text);
    }
  }
}

await Promise.all(Array.from({ length: atOnce }, replay));
