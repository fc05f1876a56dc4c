import { z } from 'zod';
import { clientProviderIssue } from '../../gate/gateway/client-gate.ts';
import {
  type ClientKey,
  clientKeyInputSchema,
  clientKeySchema,
  GATEWAY_PATH,
  MAX_CLIENT_KEYS,
  newClientKeySchema,
} from '../../jobs/client-key.ts';
import { ValidationError } from '../../jobs/validation.ts';
import type { ApiContext, App } from '../context.ts';
import { idParams as params } from '../lookup.ts';
import { pageBody, pageOf, pageQuery, pageRequest } from '../paging.ts';
import { Problem } from '../problem.ts';

const tags = ['client keys'];

const createRoute = {
  summary: 'Create a key with which your own tools call a model through the gate',
  description: 'The key is shown only in this response. It opens the model routes under `base_url`, and never the API.',
  tags,
  body: clientKeyInputSchema,
  response: { 201: newClientKeySchema },
};
const listRoute = {
  summary: 'List the valid client keys, oldest first',
  tags,
  querystring: pageQuery,
  response: { 200: pageOf(clientKeySchema) },
};
const renewRoute = {
  summary: 'Start the `ttl_seconds` of a client key again, up to a week after it expired',
  tags,
  params,
  response: { 200: clientKeySchema },
};
const deleteRoute = {
  summary: 'Delete a client key, and end its open calls',
  tags,
  params,
  response: { 200: z.object({ id: z.string() }) },
};

const noSuchKey = (id: string): Problem =>
  new Problem(404, `There is no client key "${id}". It may have expired or been deleted.`);

export function clientKeyRoutes(app: App, { config, store, clientGateway }: ApiContext): void {
  const { clientKeys } = store;

  async function find(id: string): Promise<ClientKey> {
    const [found] = await clientKeys.list([id]);
    if (!found) throw noSuchKey(id);
    return found;
  }

  app.post('/client-keys', { schema: createRoute }, async (request, reply) => {
    const { provider = config.defaults.provider, name } = request.body;
    const detail =
      provider === undefined
        ? 'There is no default provider. Name one'
        : clientProviderIssue(config.providers, provider);
    if (provider === undefined || detail) throw new ValidationError([{ path: ['provider'], detail: `${detail}` }]);
    const added = await clientKeys.add({ ...request.body, provider });
    if (!added) throw new Problem(409, `There are already ${MAX_CLIENT_KEYS} client keys. Delete one.`);
    request.log.info({ client_key: added.id, client: name }, 'Client key created');
    const base_url = `${request.protocol}://${request.host}${GATEWAY_PATH}`;
    const created = { ...(await find(added.id)), key: added.secret, base_url };
    await clientGateway.prepare();
    return reply.code(201).header('cache-control', 'no-store').send(created);
  });

  app.get('/client-keys', { schema: listRoute }, async ({ query }) => {
    const { after = 0, limit } = pageRequest(query);
    const all = await clientKeys.list();
    return pageBody({
      items: all.slice(after, after + limit),
      next: all.length > after + limit ? after + limit : undefined,
    });
  });

  app.post('/client-keys/:id/renew', { schema: renewRoute }, async ({ params: { id } }) => {
    if (!(await clientKeys.renew(id))) throw noSuchKey(id);
    return find(id);
  });

  app.delete('/client-keys/:id', { schema: deleteRoute }, async ({ params: { id }, log }) => {
    if (!(await clientKeys.delete(id))) throw noSuchKey(id);
    clientGateway.revoke(id);
    log.info({ client_key: id }, 'Client key deleted');
    return { id };
  });
}

/** The model routes. The gateway takes over before Fastify reads the body, because it checks the key and streams. */
export function gatewayRoutes(app: App, { clientGateway }: ApiContext): void {
  app.all(`${GATEWAY_PATH}/*`, {
    schema: { hide: true },
    async onRequest({ raw: incoming }, reply) {
      incoming.url = incoming.url?.slice(GATEWAY_PATH.length);
      await clientGateway.serve(incoming, reply.hijack().raw);
    },
    handler: () => {},
  });
}
