import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Redact } from '../../config/secrets.ts';
import type { Api } from '../../jobs/conversation/conversation.ts';
import { name } from '../../jobs/fields/settings.ts';
import { isObject, MAX_DEPTH, parseJson } from '../../providers/json.ts';
import { sendError } from './forwarder.ts';
import { WireRequest } from './wire-request.ts';

const ROUTES = new Map<string, Api>([
  ['/messages', 'anthropic'],
  ['/messages/count_tokens', 'anthropic'],
  ['/chat/completions', 'openai-chat'],
  ['/responses', 'openai-responses'],
]);
/** Twice what Anthropic takes. */
const MAX_REQUEST_BYTES = 64 * 2 ** 20;
const FORWARDED_HEADERS = ['anthropic-beta', 'anthropic-version', 'openai-beta', 'user-agent'];

/** Whose provider a request goes to, and what serves the request once it is read. */
export interface ModelHandler {
  api: Api;
  owner: 'job' | 'key';
  redact: Redact;
  call(request: WireRequest): Promise<void>;
  countTokens(request: WireRequest, raw: Buffer): Promise<{ status: number; text: string }>;
}

const pathOf = ({ url = '' }: IncomingMessage): string => url.replace(/\?.*/, '').replace(/^(\/v1)+/, '');

/** The wire format in which to answer a request. */
export const apiOf = (incoming: IncomingMessage): Api => ROUTES.get(pathOf(incoming)) ?? 'anthropic';

export const tokensOf = ({ headers }: IncomingMessage): string[] =>
  [headers['x-api-key']?.toString(), headers.authorization?.replace(/^Bearer +/i, '')].filter(
    (token) => token !== undefined,
  );

/** The id of the program's own subagent that made the request, if one did. */
export const subagentOf = ({ headers }: IncomingMessage): string | undefined =>
  headers['x-claude-code-agent-id']?.toString();

export const passthroughOf = ({
  headers,
  url = '',
}: IncomingMessage): { headers: Record<string, string>; search: string } => ({
  headers: Object.fromEntries(
    FORWARDED_HEADERS.flatMap((header) => (headers[header] ? [[header, String(headers[header])]] : [])),
  ),
  search: /\?.*/.exec(url)?.[0] ?? '',
});

/** Reads and checks a request whose token has been accepted, and passes it to `handler`. */
export async function serveModelRoute(
  incoming: IncomingMessage,
  response: ServerResponse,
  handler: ModelHandler,
): Promise<void> {
  const path = pathOf(incoming);
  const api = ROUTES.get(path);
  if (!api || incoming.method !== 'POST')
    return sendError(response, 'anthropic', 404, `The gateway takes POST to /v1 and ${[...ROUTES.keys()].join(', ')}.`);
  if (api !== handler.api) {
    const remedy = handler.owner === 'job' ? 'Give the job another provider' : 'Create a key for another provider';
    const cause = `This ${handler.owner}'s provider has api = "${handler.api}", and the gateway does not translate "${api}"`;
    return sendError(response, api, 400, `${cause}. ${remedy}.`);
  }
  const raw = await readBody(incoming);
  if (!raw) return sendError(response, api, 413, `A request can be at most ${MAX_REQUEST_BYTES / 2 ** 20} MiB.`);
  const body = parseJson(raw.toString());
  if (!isObject(body) || !name.safeParse(body.model).success)
    return sendError(response, api, 400, `Send uncompressed JSON with a \`model\`, at most ${MAX_DEPTH} levels deep.`);

  const request = new WireRequest(api, raw, body);
  if (!path.endsWith('count_tokens')) return handler.call(request);
  const { status, text } = await handler.countTokens(request, raw);
  // A throttle or server error becomes a 404, because a program can do without the count and must not back off.
  response
    .writeHead(status === 429 || status >= 500 ? 404 : status, { 'content-type': 'application/json' })
    .end(handler.redact(text));
}

/** Returns undefined if the body is too large. */
async function readBody(incoming: IncomingMessage): Promise<Buffer | undefined> {
  if (Number(incoming.headers['content-length']) > MAX_REQUEST_BYTES) return undefined;
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > MAX_REQUEST_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, length);
}
