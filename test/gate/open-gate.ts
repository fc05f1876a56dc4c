import { onTestFinished } from 'vitest';
import { fleetLimitsOf } from '../../src/config/fleet.ts';
import { resolveProviders } from '../../src/config/providers.ts';
import { providerSchema } from '../../src/config/schema.ts';
import { openGate } from '../../src/gate/gate.ts';
import { BUILT_IN_SETTINGS } from '../../src/jobs/fields/settings.ts';
import { newId } from '../../src/jobs/ids.ts';
import { AttemptEnded } from '../../src/jobs/outcome.ts';
import { routesOf } from '../../src/jobs/routes.ts';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { providerFor } from '../support/daemon.ts';
import { silent, startStore } from '../support/redis.ts';

export const answering = () => ({ text: 'done' });

/** An error in OpenAI's envelope, which every dialect can read. */
export const errorResponse = (status, code, message = code, headers = {}) => ({
  status,
  headers,
  body: { error: { type: code, code, message } },
});

/** A gate in this process. `simulators` are its providers by name, and `provider` has settings for "main". */
export async function startGate(simulators, { provider = {}, fleet = {}, key = simulators.main.key, store } = {}) {
  store ??= (await startStore()).store;
  const tables = Object.entries(simulators).map(([name, simulator]) => [
    name,
    providerSchema.parse(providerFor(simulator, name === 'main' ? provider : {})),
  ]);
  const providers = resolveProviders(Object.fromEntries(tables), { TEST_KEY: key });
  const config = { max_concurrent: 100, timezone: 'UTC', providers, ...fleet };
  await store.limits.publish(fleetLimitsOf(config));
  const worker = newId('job');
  const gate = await openGate({ config, calls: store.calls, worker, env: {}, log: silent });
  const end = new AbortController();
  onTestFinished(async () => {
    end.abort(new AttemptEnded({ kind: 'revoked' }));
    await gate.close();
  });

  async function submit(task, fields = {}) {
    const defaults = { ...BUILT_IN_SETTINGS, provider: 'main', model: 'test-model', priority: 0 };
    const spec = { ...defaults, agent: 'general-purpose', prompt: `TASK:${task}`, ...fields };
    const { item } = await store.submissions.job({ id: newId('job'), spec });
    return { id: item.id, spec };
  }

  /** A running job. `complete` returns the gate's result, or else the outcome that ends the attempt. */
  async function job(task, { started = false, ...fields } = {}) {
    const { id, spec } = await submit(task, fields);
    const attempt = await store.attempts.claim({ id, fence: 1 }, { id: worker, leaseMs: 600_000 });
    const own = new AbortController();
    const signal = AbortSignal.any([own.signal, end.signal]);
    const caller = {
      id,
      fence: 1,
      priority: spec.priority,
      routes: routesOf(spec),
      hasStarted: () => started,
      holdsWorkspace: () => false,
      stopSignal: signal,
      abortSignal: signal,
      timed: (work) => work(),
    };
    const history = historyOf(providers.get('main').api);
    const conversation = { system: 'Be brief.', tools: [], messages: history.userMessage(spec.prompt) };
    return {
      id,
      attempt,
      caller,
      history,
      conversation,
      complete: (more) =>
        gate.complete(caller, { conversation, maxOutputTokens: spec.max_output_tokens, ...more }).catch((error) => {
          if (error instanceof AttemptEnded) return error.outcome;
          throw error;
        }),
      cancel: () => own.abort(new AttemptEnded({ kind: 'revoked' })),
      read: () => store.jobs.get(id),
    };
  }

  return {
    gate,
    store,
    submit,
    job,
    complete: async (task, fields) => (await job(task, fields)).complete(),
    pool: async (model) => (await store.calls.pools()).find((pool) => pool.provider === 'main' && pool.model === model),
  };
}
