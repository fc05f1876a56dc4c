import type { Format } from './format.ts';

const PRIORITY = { default: 3, high: 4 };
const TOPIC = /\/([\w-]{1,64})\/?$/;

/** An ntfy topic. The message goes to the server's root as JSON, because a title in a header would have to be ASCII. */
export const ntfy: Format = {
  request({ title, text, needs_action }, endpoint) {
    const url = new URL(endpoint.url);
    const topic = TOPIC.exec(url.pathname)?.[1];
    url.pathname = url.pathname.replace(TOPIC, '/');
    const priority = needs_action ? PRIORITY.high : PRIORITY.default;
    return {
      url,
      headers: endpoint.secret ? { authorization: `Bearer ${endpoint.secret}` } : undefined,
      body: JSON.stringify({ topic, title: `Sluice: ${title}`, message: text, priority }),
    };
  },

  problemWith: ({ url }) =>
    TOPIC.test(url.pathname) ? undefined : 'its URL has no topic. Give one such as https://ntfy.example.com/TOPIC.',
};
