// Forges act on the text of pull requests and commits. Markdown's code blocks are not enough to prevent that, because
// a squash merge copies a description into a commit message, which is not Markdown.

import { shorten } from './text.ts';

const ZERO_WIDTH_SPACE = '\u200b';

/** Each pattern matches the start of something that a forge acts on. A zero-width space after it disables the rest. */
const TRIGGERS = [
  // A mention of a user or a team. An e-mail address is not one.
  /(?<![a-z\d])@(?=[\w"])/gi,
  // A reference to an issue, a merge request or an epic, which a word such as "fixes" would close.
  /[#!&](?=\d)|\bGH-(?=\d)|\[issue(?=:\d)/gi,
  /\/(?=(issues|pulls?|merge_requests|work_items|epics)\/\d)/gi,
  // The closing of an issue in an external tracker, such as Jira.
  /\b(clos|fi(?=x)|resolv|implement)(?=\w{0,4}:? +(issues? +)?[a-z]\w{0,30}-\d)/gi,
  // A GitLab quick action, or a bot's command.
  /^[ \t]{0,20}\/(?=[a-z])/gim,
  // An instruction to skip CI.
  /\[(?=(skip|no)[ _-](ci|actions)\]|(ci|actions)[ _-]skip\])|\*\*\*(?=NO_CI)/gi,
  // A trailer that skips checks, or that credits the commit to someone.
  /^(skip-checks|co-authored-by|on-behalf-of)(?=[ \t]*:)/gim,
];

/** Returns text that looks the same, but mentions no one, closes nothing and runs nothing. */
export function inert(text: string): string {
  const plain = text.replace(/\r\n?/g, '\n').replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, '');
  return TRIGGERS.reduce((rest, trigger) => rest.replace(trigger, `$&${ZERO_WIDTH_SPACE}`), plain).toWellFormed();
}

export const inertLine = (text: string, maxLength: number): string =>
  inert(shorten(text.replace(/\s+/g, ' ').trim(), maxLength));

/** Formats text as inline code, so that its links, images and HTML are not rendered. */
export const codeSpan = (text: string, maxLength = 200): string =>
  `\`${inertLine(text.replaceAll('`', "'"), maxLength) || ' '}\``;

/** Formats text as a code block that the text cannot end. */
export const codeBlock = (text: string): string =>
  ['```text', inert(text.trim()).replace(/`(?=``)/g, `$&${ZERO_WIDTH_SPACE}`), '```'].join('\n');
