import { z } from 'zod';
import { groupBy } from './collections.ts';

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
  path: z.string().nullable().describe('Null for `no_changes`, and for the flag that counts the unlisted files'),
  detail: z.string(),
});
export type Flag = z.infer<typeof flagSchema>;

export const describeFlag = ({ kind, path, detail }: Flag): string => `${kind}: ${path ? `${path}: ` : ''}${detail}`;

const MAX_FILES_OF_A_KIND = 100;

/** Lists each file once for a kind, and replaces those beyond the limit with one flag that counts them. */
export function capFlags(flags: Flag[]): Flag[] {
  return [...groupBy(flags, ({ kind }) => kind)].flatMap(([kind, all]) => {
    const distinct = [...new Map(all.map((flag) => [flag.path, flag])).values()];
    if (distinct.length <= MAX_FILES_OF_A_KIND) return distinct;
    const detail = `${distinct.length} files had this flag, and only the first ${MAX_FILES_OF_A_KIND} were listed`;
    return [...distinct.slice(0, MAX_FILES_OF_A_KIND), { kind, path: null, detail }];
  });
}
