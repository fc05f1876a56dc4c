import { z } from 'zod';
import type { ForgeKind, Pull } from './forge.ts';
import { compilePattern, wordsOf } from './owner-patterns.ts';

/** A merge request is locked for the moment in which it is being merged. */
const STATES = { opened: 'open', locked: 'open', merged: 'merged', closed: 'closed' } as const;

const pull = z
  .object({
    iid: z.int(),
    web_url: z.string(),
    state: z.enum(['opened', 'locked', 'merged', 'closed']),
    description: z.string().nullish(),
  })
  .transform(
    ({ iid, web_url, state, description }): Pull => ({
      number: iid,
      url: web_url,
      state: STATES[state],
      description: description ?? '',
    }),
  );

/** `[Name]`, with an optional `^` before it, and an optional count of approvals and default owners after it. */
const SECTION = /^\^?\[([^\]]+)\](?:\[\d+\])?(?=\s|$)(.*)/;
const ownersIn = (words: string[]): string[] => words.filter((word) => word.includes('@'));

/** The last line that matches decides in each section, and the sections add up. `!` excludes a path from its section. */
function parseCodeOwners(lines: string[]): (path: string) => string[] {
  const sections = new Map<string, { matcher: RegExp; owners: string[]; excludes: boolean }[]>([['', []]]);
  let [section, defaults] = ['', [] as string[]];
  for (const line of lines.filter((text) => /^[^#]/.test(text))) {
    const [, name, rest = ''] = SECTION.exec(line) ?? [];
    if (name) {
      [section, defaults] = [name.toLowerCase(), ownersIn(wordsOf(rest))];
      sections.set(section, sections.get(section) ?? []);
      continue;
    }
    const [pattern = '', ...words] = wordsOf(line.replace(/^!/, ''));
    const owners = ownersIn(words).length > 0 ? ownersIn(words) : defaults;
    const matcher = compilePattern(pattern, pattern.startsWith('/'));
    sections.get(section)?.push({ matcher, owners, excludes: line.startsWith('!') });
  }
  return (path) =>
    [...sections.values()].flatMap((rules) => {
      const matching = rules.filter(({ matcher }) => matcher.test(path));
      return matching.some(({ excludes }) => excludes) ? [] : (matching.at(-1)?.owners ?? []);
    });
}

export const gitlab: ForgeKind = {
  headers: (token) => ({ 'private-token': token }),

  pulls(call, project) {
    const path = `/projects/${encodeURIComponent(project)}/merge_requests`;
    return {
      from: (branch) => call(z.array(pull), 'GET', `${path}?source_branch=${encodeURIComponent(branch)}`),
      create: ({ branch, base, title, description, isDraft }) =>
        call(pull, 'POST', path, {
          source_branch: branch,
          target_branch: base,
          title: isDraft ? `Draft: ${title}` : title,
          description,
        }),
      read: (number) => call(pull, 'GET', `${path}/${number}`),
      describe: (number, description) => call(pull, 'PUT', `${path}/${number}`, { description }),
      close: (number) => call(pull, 'PUT', `${path}/${number}`, { state_event: 'close' }),
    };
  },

  codeOwners: { paths: ['CODEOWNERS', 'docs/CODEOWNERS', '.gitlab/CODEOWNERS'], parse: parseCodeOwners },
  maxFiles: 1000,
  maxCommits: Infinity,
  intervalSeconds: { write: 1, push: 0 },
};
