import { z } from 'zod';

const MAX_MESSAGE_LENGTH = 100_000;

export const commitMessageField = z
  .string({ error: 'Give `commit_message` as text' })
  .max(MAX_MESSAGE_LENGTH, `Shorten the commit message to at most ${MAX_MESSAGE_LENGTH} characters`)
  .regex(/\S/, 'The commit message is empty. Write one, or leave `commit_message` out')
  .refine((text) => !text.includes('\0'), 'Remove the NUL character: a commit message cannot hold one')
  .overwrite((text) => text.toWellFormed())
  .describe('The landed commit’s message. Default: a line of the prompt, and then the agent’s answer');

/** Set by the planner. It depends on the other jobs of a submission, so it is not part of what the user asked for. */
export const defaultSubjectField = z
  .string()
  .optional()
  .describe('The subject without `commit_message`, if other jobs have the same first line. Sluice chooses it');

export const MAX_SUBJECT_LENGTH = 72;

/** The first line of `text` that is not blank, shortened to fit a subject. */
export function subjectOf(text: string): string {
  const line = (/\S.*/.exec(text)?.[0] ?? '').trim();
  return line.length > MAX_SUBJECT_LENGTH ? `${line.slice(0, MAX_SUBJECT_LENGTH - 1).toWellFormed()}…` : line;
}

const AUTHOR = /^([^<>\p{Cc}\s][^<>\p{Cc}]*)<([^<>\p{Cc}\s]+)>$/u;

/** The `[commits]` table of sluice.toml. */
export const commitSettingsSchema = z.strictObject({
  author: z
    .string()
    .trim()
    .max(300)
    .regex(AUTHOR, 'Give a name and an address, such as "Migration <migration@example.com>"')
    .optional(),
  sign: z.boolean().default(false),
});
export type CommitSettings = z.infer<typeof commitSettingsSchema>;

export function parseAuthor(author: string): { name: string; email: string } {
  const [, name = '', email = ''] = AUTHOR.exec(author) ?? [];
  return { name: name.trim(), email };
}
