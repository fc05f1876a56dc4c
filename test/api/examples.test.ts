import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks, write } from '../support/tasks.ts';

/** These end or reopen what the other operations need, so they are sent last, in this order. */
const LAST = [/publish$/, /sync$/, /revert$/, /^DELETE/, /cancel$/];

test('every operation in /docs works as "Try it out" sends it', async () => {
  const scripts = {
    lands: [write('src/a.txt', 'a\n'), { text: 'Done' }],
    dies: [use('give_up', { reason: 'Stuck' })],
    others: [{ text: 'Done' }],
  };
  const sluice = await startInProcess(await simulateTasks(scripts));
  const { paths } = await sluice.ok('GET', '/openapi.json');
  const operations = Object.entries(paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([verb, { requestBody, parameters = [] }]) => ({
        name: `${verb.toUpperCase()} ${path}`,
        media: requestBody?.content['application/json'],
        parameters,
      })),
    )
    .filter(({ name }) => name !== 'GET /v1/events');
  expect(operations.filter(({ media }) => media && !media.example).map(({ name }) => name)).toEqual([]);
  const exampleOf = (wanted) => operations.find(({ name }) => name === wanted).media.example;

  const landedBatch = async () => {
    const batch = await sluice.batch({ repo: makeRepo().path, jobs: [{ key: 'a', prompt: 'TASK:lands' }] });
    return sluice.succeeded(batch);
  };
  const [published, other] = await Promise.all([landedBatch(), landedBatch()]);
  const [landed] = await sluice.jobsOf(other);
  await sluice.ok('PUT', '/v1/schedules/nightly', exampleOf('PUT /v1/schedules/{name}'));
  const queued = () => sluice.job({ prompt: 'Later', run_at: new Date(Date.now() + 3_600_000).toISOString() });

  // What a reader would put in the path. The first match counts.
  const subjects = [
    [/jobs\/{id}\/(cancel|skip)/, queued],
    [/send-back$|dead-letters\/{id}/, async () => sluice.ended(await sluice.job({ prompt: 'TASK:dies' }))],
    [/jobs\/{id}/, () => landed],
    [/^GET .*batches\/{id}|publish$/, () => published],
    [/sync$/, () => other],
    [/batches\/{id}/, () => sluice.batch(exampleOf('POST /v1/batches'))],
    [/client-keys\/{id}/, () => sluice.ok('POST', '/v1/client-keys', exampleOf('POST /v1/client-keys'))],
    [/providers\/{name}/, () => ({ id: 'main' })],
    [/schedules\/{name}/, () => ({ id: 'nightly' })],
  ];

  const orderOf = ({ name }) => LAST.findIndex((pattern) => pattern.test(name));
  const refused = [];
  for (const { name, media, parameters } of operations.sort((a, b) => orderOf(a) - orderOf(b))) {
    const [method, template] = name.split(' ');
    const subject = await subjects.find(([pattern]) => pattern.test(name))?.[1]();
    // The page checks this before it sends anything.
    for (const { schema } of parameters.filter((parameter) => parameter.in === 'path'))
      expect(subject?.id, name).toMatch(new RegExp(schema.pattern));
    const filledIn = parameters
      .filter((parameter) => parameter.in === 'query')
      .map((parameter) => [parameter.name, parameter.example ?? parameter.schema.default])
      .filter(([, value]) => value !== undefined);
    const path = `${template.replace(/{\w+}/, subject?.id)}?${new URLSearchParams(filledIn).toString()}`;
    const code = name === 'POST /sign-in' && { code: (await sluice.ok('POST', '/v1/sign-in-codes')).code };
    const { status, body } = await sluice.request(method, path, media && { ...media.example, ...code });
    if (status >= 300) refused.push(`${name}: ${status} ${body.detail}`);
    if (method === 'POST' && /^\/v1\/(jobs|batches)$/.test(template) && status < 300) await sluice.succeeded(body);
    if (name.endsWith('/sync')) await sluice.succeeded(other);
  }
  expect(refused).toEqual([]);
});
