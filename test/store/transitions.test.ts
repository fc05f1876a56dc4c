import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { JOB_STATES, TRANSITIONS } from '../../src/jobs/states.ts';
import { openFleet } from './fleet.ts';
import { scriptFrom } from './lua.ts';

test('the diagram in docs/internals/architecture.md shows exactly the legal transitions, with their labels', () => {
  const [, diagram] = /```mermaid\nstateDiagram-v2\n(.*?)\n```/s.exec(
    readFileSync('docs/internals/architecture.md', 'utf8'),
  );
  const arrows = Object.entries(TRANSITIONS).flatMap(([from, targets]) =>
    Object.entries(targets).map(([to, label]) => `${from === 'new' ? '[*]' : from} --> ${to}: ${label}`),
  );
  expect(diagram.split('\n').map((line) => line.trim())).toEqual(arrows);
});

test('Lua makes every legal transition, and refuses every other before it writes anything', async () => {
  const fleet = await openFleet();
  const setState = scriptFrom(
    fleet.client,
    `--- @include jobs/job-state
    job_state.set(jobs.load('job_a'), args.to, { wait = args.to == 'queued' and { on = 'slot' } or nil })
    return jobs.get('job_a', 'state')`,
  );
  const record = {
    seq: 1,
    order: 1,
    priority: 0,
    lane: 'p/m',
    worker: 'w',
    started_at: 1,
    errors: '[{"reason":"blocked"}]',
  };

  for (const from of ['new', ...JOB_STATES]) {
    for (const to of JOB_STATES) {
      await fleet.reset();
      await fleet.client.hset('sluice:job:job_a', { ...record, ...(from !== 'new' && { state: from, fence: 1 }) });
      const before = await fleet.dump();
      const result = await setState({ to }).catch(({ message }) => message);

      if (TRANSITIONS[from][to]) {
        expect(result).toBe(to);
      } else {
        expect(result).toContain(`Illegal state transition for job_a: ${from} -> ${to}`);
        expect(await fleet.dump()).toEqual(before);
      }
    }
  }
});

test('a script that asks for an illegal transition leaves the job as it was', async () => {
  const fleet = await openFleet();
  const { item } = await fleet.lone({});
  await fleet.store.jobs.cancel(item.id);
  const before = await fleet.dump();

  const rejection = { reason: 'verify_failed', message: 'It fails', note: 'Fix it' };
  await expect(fleet.store.landings.reject({ id: item.id, fence: 2 }, 'rework', rejection)).rejects.toThrow(
    'cancelled -> queued',
  );
  expect(await fleet.dump()).toEqual(before);
});

test('a revert that is closed after its job was dropped leaves the job cancelled, and frees the branch', async () => {
  const fleet = await openFleet();
  const { landings, deadLetters, jobs, attempts } = fleet.store;
  const { item } = await fleet.lone({});
  await fleet.start(item);
  await attempts.finish(fleet.attempts.get(item.id), { kind: 'done', result: { text: '', commit: 'c1', files: [] } });
  const [landed] = await landings.ofLineage(item.id);
  const branch = { repo: '/repo', base_commit: 'c0', branch: 'result' };
  const [data, rejection] = [Buffer.from('data'), { reason: 'reverted', message: 'Reverted', note: '' }];
  await landings.proposeRevert(landed, branch, { commit: 'c2', data, snapshot: { id: 's', data }, rejection });
  await landings.reject(landed, 'undone', rejection);
  await deadLetters.drop(item.id);

  await landings.close(branch, 'c2', true);

  expect((await jobs.get(item.id)).state).toBe('cancelled');
  expect(await landings.status(item.id, branch)).toEqual({});
});
