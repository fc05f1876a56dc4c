import { z } from 'zod';

/** The reasons for a person to look at a job that succeeded. docs/checks.md explains each. */
export const FLAG_KINDS = [
  'no_changes',
  'tests_weakened',
  'checks_changed',
  'suppressions_added',
  'ignored_file_written',
  'not_examined',
] as const;
export type FlagKind = (typeof FLAG_KINDS)[number];

export const flagSchema = z.object({
  kind: z.enum(FLAG_KINDS),
  path: z.string().nullable().describe('Null for `no_changes`'),
  detail: z.string(),
});
export type Flag = z.infer<typeof flagSchema>;

export const describeFlag = ({ kind, path, detail }: Flag): string => `${kind}: ${path ? `${path}: ` : ''}${detail}`;
