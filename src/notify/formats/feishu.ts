import { createHmac } from 'node:crypto';
import { type ErrorCodes, refusalByCode } from './error-codes.ts';
import { type Format, plainText } from './format.ts';

const CODES: ErrorCodes = {
  fields: ['code', 'msg'],
  aboutMessage: [9499],
  hints: {
    19001: 'Check the URL.',
    19021: 'Check the secret, and this machine’s clock.',
    19022: 'Add this machine’s address to the bot’s allowlist.',
    19024: 'Add the keyword "Sluice" to the bot.',
  },
};

/** A custom bot of Feishu or Lark. */
export const feishu: Format = {
  request(message, { url, secret }, now) {
    const timestamp = String(Math.floor(now / 1000));
    // The time and the secret are the key, and the signed message is empty.
    const signed = secret && { timestamp, sign: createHmac('sha256', `${timestamp}\n${secret}`).digest('base64') };
    // A tag such as `<at user_id="all">` would notify everyone, and plain text has no escape for it.
    const text = plainText(message).replaceAll('<', '＜');
    return { url, body: JSON.stringify({ ...signed, msg_type: 'text', content: { text } }) };
  },

  refusalIn: (body) => refusalByCode(body, CODES),
};
