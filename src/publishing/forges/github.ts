import { z } from 'zod';
import type { ForgeKind, Pull } from './forge.ts';
import { compilePattern, wordsOf } from './owner-patterns.ts';

/** A listed pull request has `merged_at`, but no `merged`. */
const pull = z
  .object({
    number: z.int(),
    html_url: z.string(),
    state: z.enum(['open', 'closed']),
    merged: z.boolean().optional(),
    merged_at: z.string().nullish(),
    body: z.string().nullish(),
  })
  .transform(
    ({ number, html_url, state, merged, merged_at, body }): Pull => ({
      number,
      url: html_url,
      state: merged || merged_at ? 'merged' : state,
      description: body ?? '',
    }),
  );

/** The last line that matches decides, and one with no owner clears the earlier ones. */
function parseCodeOwners(lines: string[]): (path: string) => string[] {
  const rules = lines.flatMap((line) => {
    const [pattern, ...owners] = wordsOf(line.replace(/(^|\s)#.*/, ''));
    return pattern ? { matcher: compilePattern(pattern, /\/./.test(pattern)), owners } : [];
  });
  return (path) => rules.findLast(({ matcher }) => matcher.test(path))?.owners ?? [];
}

export const github: ForgeKind = {
  headers: (token) => ({
    authorization: `Bearer ${token}`,
    accept: 'application/vnd.github+json',
    'x-github-api-version': '2022-11-28',
  }),

  pulls(call, project) {
    const path = `/repos/${project}/pulls`;
    const [owner] = project.split('/');
    return {
      from: (branch) =>
        call(z.array(pull), 'GET', `${path}?state=all&head=${encodeURIComponent(`${owner}:${branch}`)}`),
      create: ({ branch, base, title, description, isDraft }) =>
        call(pull, 'POST', path, { head: branch, base, title, body: description, draft: isDraft }),
      read: (number) => call(pull, 'GET', `${path}/${number}`),
      describe: (number, body) => call(pull, 'PATCH', `${path}/${number}`, { body }),
      close: (number) => call(pull, 'PATCH', `${path}/${number}`, { state: 'closed' }),
    };
  },

  codeOwners: { paths: ['.github/CODEOWNERS', 'CODEOWNERS', 'docs/CODEOWNERS'], parse: parseCodeOwners },
  maxFiles: 300,
  maxCommits: 100,
  intervalSeconds: { write: 1, push: 10 },
};
