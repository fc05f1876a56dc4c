import { type Format, plainText } from './format.ts';

/** Without this, `<!channel>` in an error message would notify everyone. */
const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** A Slack incoming webhook. */
export const slack: Format = {
  request: (message, { url }) => ({
    url,
    body: JSON.stringify({ text: escaped(plainText(message)), mrkdwn: false, unfurl_links: false }),
  }),

  problemWith: ({ secret }) => (secret ? 'Slack takes no secret apart from the URL. Remove `secret_env`.' : undefined),
};
