import { createHmac } from 'node:crypto';
import type { Format } from './format.ts';

const SECRET = /^(?:whsec_)?([A-Za-z0-9+/]+={0,2})$/;

const keyOf = (secret: string): Buffer => Buffer.from(SECRET.exec(secret)?.[1] ?? '', 'base64');

/** Standard Webhooks 1.0.0. The body is the event, with the `timestamp` that the standard asks for, and its text. */
export const webhook: Format = {
  request({ id, event, title, text }, { url, secret }, now) {
    const body = JSON.stringify({ ...event, timestamp: event.at, title, text });
    const timestamp = String(Math.floor(now / 1000));
    const headers: Record<string, string> = { 'webhook-id': id, 'webhook-timestamp': timestamp };
    if (secret) {
      const signature = createHmac('sha256', keyOf(secret)).update(`${id}.${timestamp}.${body}`).digest('base64');
      headers['webhook-signature'] = `v1,${signature}`;
    }
    return { url, headers, body };
  },

  problemWith: ({ secret }) =>
    secret && keyOf(secret).length === 0
      ? 'its secret is not "whsec_" and base64. Make one with: echo whsec_$(openssl rand -base64 32)'
      : undefined,
};
