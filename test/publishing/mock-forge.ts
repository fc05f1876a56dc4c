import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const FORGE_TOKEN = 'made-up-forge-token-0123';
export const PROJECT = 'acme/shop';

const githubStyle = ({ number, branch, base, title, description, state }) => ({
  number,
  title,
  body: description,
  html_url: `https://forge.example/pull/${number}`,
  state: state === 'open' ? 'open' : 'closed',
  head: { ref: branch, label: branch, repo_id: 1 },
  base: { ref: base, repo_id: 1 },
});
const fromGithubStyle = ({ head, base, title, body, state, draft }) => ({
  branch: head,
  base,
  title,
  description: body,
  state,
  draft,
});

/** What each forge's documentation says of its pull request routes. */
const DIALECTS = {
  github: {
    path: `/api/v3/repos/${PROJECT}/pulls`,
    isAuthorised: (headers) => headers.authorization === `Bearer ${FORGE_TOKEN}` && headers['user-agent'],
    updateMethod: 'PATCH',
    parse: fromGithubStyle,
    format: (pull) => ({ ...githubStyle(pull), merged_at: pull.state === 'merged' ? '2027-01-01T00:00:00Z' : null }),
    list: (pulls, query) =>
      pulls.filter(
        ({ branch, state }) =>
          `acme:${branch}` === query.get('head') && (query.get('state') === 'all' || state === 'open'),
      ),
    exists: [422, { message: 'Validation Failed', errors: [{ message: 'A pull request already exists for acme:x.' }] }],
  },
  gitlab: {
    path: '/api/v4/projects/acme%2Fshop/merge_requests',
    isAuthorised: (headers) => headers['private-token'] === FORGE_TOKEN,
    updateMethod: 'PUT',
    parse: ({ source_branch, target_branch, title, description, state_event }) => ({
      branch: source_branch,
      base: target_branch,
      title,
      description,
      state: { close: 'closed' }[state_event],
      draft: title?.startsWith('Draft:'),
    }),
    format: ({ number, title, description, state }) => ({
      id: 9000 + number,
      iid: number,
      title,
      description,
      web_url: `https://forge.example/pull/${number}`,
      state: state === 'open' ? 'opened' : state,
    }),
    list: (pulls, query) => pulls.filter(({ branch }) => branch === query.get('source_branch')),
    exists: [409, { message: ['Es gibt bereits einen offenen Merge Request'] }],
  },
  gitea: {
    path: `/api/v1/repos/${PROJECT}/pulls`,
    isAuthorised: (headers) => headers.authorization === `token ${FORGE_TOKEN}`,
    updateMethod: 'PATCH',
    parse: (body) => ({ ...fromGithubStyle(body), draft: body.title?.startsWith('WIP:') }),
    format: (pull) => ({ ...githubStyle(pull), merged: pull.state === 'merged' }),
    // This server sends one pull request a page, as if its operator had lowered the limit.
    list: (pulls, query) =>
      pulls
        .filter(({ state }) => query.get('state') === 'all' || state === 'open')
        .slice(Number(query.get('page')) - 1)
        .slice(0, 1),
    exists: [409, { message: 'pull request already exists for these targets' }],
  },
};

/**
 * A simulated forge. `intercept(request, answer)` may return another `[status, body, headers]` than `answer()` does,
 * or a promise of one.
 */
export async function mockForge(kind, settings = {}) {
  const dialect = DIALECTS[kind];
  const pulls = [];
  const requests = [];

  function answer({ method, url, headers, body }) {
    const { pathname, searchParams } = new URL(url, 'http://forge');
    if (!dialect.isAuthorised(headers)) return [401, { message: `Bad credentials: ${JSON.stringify(headers)}` }];
    const fields = Object.entries(body ? dialect.parse(body) : {}).filter(([, value]) => value !== undefined);
    if (body && dialect.parse(body).description?.length > 65_536) return [422, { message: 'Body is too long' }];
    if (pathname === dialect.path && method === 'GET')
      return [200, dialect.list(pulls.toReversed(), searchParams).map(dialect.format)];
    if (pathname === dialect.path && method === 'POST') {
      const pull = { number: pulls.length + 1, state: 'open', ...Object.fromEntries(fields) };
      if (pulls.some(({ branch, state }) => branch === pull.branch && state === 'open')) return dialect.exists;
      pulls.push(pull);
      return [201, dialect.format(pull)];
    }
    const pull = pulls.find(({ number }) => pathname === `${dialect.path}/${number}`);
    if (!pull || !['GET', dialect.updateMethod].includes(method)) return [404, { message: 'Not Found' }];
    return [200, dialect.format(Object.assign(pull, Object.fromEntries(fields)))];
  }

  async function respond(incoming, response) {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: JSON.parse((await text(incoming)) || 'null') };
    requests.push(request);
    const [status, body, more] = (await forge.intercept?.(request, () => answer(request))) ?? answer(request);
    response.writeHead(status, { 'content-type': 'application/json', ...more }).end(JSON.stringify(body));
  }

  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const api_url = `http://127.0.0.1:${server.address().port}${/^\/api\/v\d/.exec(dialect.path)[0]}`;
  const forge = {
    pulls,
    requests,
    intercept: undefined,
    writes: () => requests.filter(({ method }) => method !== 'GET'),
    /** Its table in sluice.toml. */
    table: {
      kind,
      api_url,
      token_env: 'FORGE_TOKEN',
      write_interval_seconds: 0,
      push_interval_seconds: 0,
      ...settings,
    },
  };
  return forge;
}
