import { z } from 'zod';
import { NOTIFY_EVENTS, NOTIFY_FORMATS, receiverStatusSchema } from '../../jobs/notifications.ts';
import type { ApiContext, App } from '../context.ts';

const receiverSchema = receiverStatusSchema.extend({
  format: z.enum(NOTIFY_FORMATS),
  events: z.array(z.enum(NOTIFY_EVENTS)),
  url_env: z.string().describe('The name of the variable that holds its URL'),
  secret_env: z.string().optional().describe('The name of the variable that holds its secret'),
});
export type ReceiverView = z.infer<typeof receiverSchema>;

const listRoute = {
  summary: 'List the receivers of notifications, and whether their messages arrive',
  tags: ['fleet'],
  response: { 200: z.object({ items: z.array(receiverSchema) }) },
};

export function receiverRoutes(app: App, { config, store }: ApiContext): void {
  app.get('/receivers', { schema: listRoute }, async () => ({
    items: await Promise.all(
      config.receivers.map(async ({ name, format, events, url_env, secret_env }) => ({
        ...(await store.notifications.status(name)),
        format,
        events,
        url_env,
        secret_env,
      })),
    ),
  }));
}
