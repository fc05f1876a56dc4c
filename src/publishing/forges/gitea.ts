import { z } from 'zod';
import type { Call, ForgeKind, Pull } from './forge.ts';

const PAGE_SIZE = 50;

/** Once a branch is deleted, its name is only in `label`. */
const side = z.object({ ref: z.string(), label: z.string(), repo_id: z.int() }).partial().nullish();

const giteaPull = z.object({
  number: z.int(),
  html_url: z.string(),
  state: z.enum(['open', 'closed']),
  merged: z.boolean().optional(),
  body: z.string().nullish(),
  created_at: z.coerce.date().optional(),
  head: side,
  base: side,
});
type GiteaPull = z.infer<typeof giteaPull>;

const toPull = ({ number, html_url, state, merged, body }: GiteaPull): Pull => ({
  number,
  url: html_url,
  state: merged ? 'merged' : state,
  description: body ?? '',
});
const pull = giteaPull.transform(toPull);

/** Gitea cannot filter by branch. It lists the newest first, and may send fewer than a page. */
async function listSince(call: Call, path: string, since: Date): Promise<GiteaPull[]> {
  const found = new Map<number, GiteaPull>();
  for (let page = 1; ; page++) {
    const listed = await call(z.array(giteaPull), 'GET', `${path}?state=all&limit=${PAGE_SIZE}&page=${page}`);
    const unseen = listed.filter(({ number }) => !found.has(number));
    for (const item of unseen) found.set(item.number, item);
    if (unseen.every(({ created_at }) => created_at && created_at < since)) return [...found.values()];
  }
}

/** Each line is a regular expression for the whole path, or its opposite after `!`. Every line that matches counts. */
function parseCodeOwners(lines: string[]): (path: string) => string[] {
  const rules = lines.flatMap((line) => {
    // Gitea removes one level of backslashes before it compiles a pattern.
    const words = (line.match(/#.*|(?:\\.|[^\s#])+/g) ?? []).filter((word) => !word.startsWith('#'));
    const [pattern = '', ...owners] = words.map((word) => word.replace(/\\(.)/g, '$1'));
    try {
      return { matcher: new RegExp(`^${pattern.replace(/^!/, '')}$`), expected: !pattern.startsWith('!'), owners };
    } catch {
      // Gitea also skips a line that it cannot compile.
      return [];
    }
  });
  return (path) => rules.flatMap(({ matcher, expected, owners }) => (matcher.test(path) === expected ? owners : []));
}

export const gitea: ForgeKind = {
  headers: (token) => ({ authorization: `token ${token}` }),

  pulls(call, project) {
    const path = `/repos/${project}/pulls`;
    return {
      from: async (branch, since) =>
        (await listSince(call, path, since))
          .filter(({ head, base }) => [head?.ref, head?.label].includes(branch) && head?.repo_id === base?.repo_id)
          .map(toPull),
      create: ({ branch, base, title, description, isDraft }) =>
        call(pull, 'POST', path, { head: branch, base, title: isDraft ? `WIP: ${title}` : title, body: description }),
      read: (number) => call(pull, 'GET', `${path}/${number}`),
      describe: (number, body) => call(pull, 'PATCH', `${path}/${number}`, { body }),
      close: (number) => call(pull, 'PATCH', `${path}/${number}`, { state: 'closed' }),
    };
  },

  codeOwners: { paths: ['CODEOWNERS', 'docs/CODEOWNERS', '.gitea/CODEOWNERS'], parse: parseCodeOwners },
  maxFiles: Infinity,
  maxCommits: Infinity,
  intervalSeconds: { write: 0, push: 0 },
};
