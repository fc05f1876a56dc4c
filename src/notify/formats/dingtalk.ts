import { createHmac } from 'node:crypto';
import { type ErrorCodes, refusalByCode } from './error-codes.ts';
import { type Format, plainText } from './format.ts';

const CODES: ErrorCodes = {
  fields: ['errcode', 'errmsg'],
  aboutMessage: [],
  hints: {
    300005: 'Check the URL.',
    310000: 'Check the secret, this machine’s clock and address, and that the robot has the keyword "Sluice".',
    400101: 'Check the URL.',
    400102: 'Turn the robot on.',
  },
};

/** A DingTalk custom robot. Its text notifies no one unless the body has an `at` field. */
export const dingtalk: Format = {
  request(message, endpoint, now) {
    const url = new URL(endpoint.url);
    if (endpoint.secret) {
      const sign = createHmac('sha256', endpoint.secret).update(`${now}\n${endpoint.secret}`).digest('base64');
      url.searchParams.set('timestamp', String(now));
      url.searchParams.set('sign', sign);
    }
    return { url, body: JSON.stringify({ msgtype: 'text', text: { content: plainText(message) } }) };
  },

  refusalIn: (body) => refusalByCode(body, CODES),
};
