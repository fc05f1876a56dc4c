import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config/config.ts';
import { OWN_LOGIN } from '../../config/own-login.ts';
import { secretsOf, secretVariablesOf } from '../../config/providers.ts';
import { newId } from '../../jobs/ids.ts';
import type { Store } from '../../store/store.ts';
import { type Gate, type GateOptions, openGate } from '../gate.ts';

/** The same as a worker's. If the process is killed, its calls are closed this long after its last heartbeat. */
const LEASE_MS = 8000;
const HEARTBEAT_MS = 1000;
const CLOSE_TIMEOUT_MS = 2000;
/** What docker-compose.yml gives the API in place of a provider's key. */
const WITHHELD = 'withheld';

export interface ClientGateOptions extends Omit<GateOptions, 'calls' | 'worker'> {
  /** Opens a store that waits out outages. On any other, an admission whose reply was lost would never be settled. */
  openStore(): Promise<Store>;
}

export interface ClientGate {
  gate: Gate;
  /** Waits briefly for `callsEnded`, because a call that is still open is charged the most that it could have cost. */
  close(callsEnded: Promise<unknown>): Promise<void>;
}

/** Says why this process must not call a provider. A call without the key would park the provider for every job. */
export function clientProviderIssue(providers: Config['providers'], name: string): string | undefined {
  const provider = providers.get(name);
  if (!provider)
    return `There is no provider "${name}". Known providers: ${[...providers.keys()].join(', ') || 'none'}`;
  if (name === OWN_LOGIN) return `"${OWN_LOGIN}" is a login that Sluice never relays. Name a provider that has a key`;
  const { api_key_env, key, header_env, secretHeaders } = provider;
  const lacksHeader = Object.keys(header_env).some((header) => !Object.hasOwn(secretHeaders, header));
  if ((api_key_env && !key) || lacksHeader || secretsOf(provider).includes(WITHHELD))
    return `The API makes a client's calls, and lacks the key of provider "${name}". Set ${secretVariablesOf(provider).join(' and ')} for \`sluice serve\`, and restart`;
  return undefined;
}

/** Opens a gate in an API process. The process holds a lease as a worker does, so its calls are closed if it dies. */
export async function openClientGate(options: ClientGateOptions): Promise<ClientGate> {
  const worker = newId('api');
  const store = await options.openStore();
  const renewLease = (): Promise<unknown> => store.workers.heartbeat(worker, LEASE_MS, []);
  // Settling a call that does not exist changes nothing, and loads the gate's scripts before a person waits for them.
  const gate = await Promise.all([renewLease(), store.calls.settle({ worker, call: 'none', usage: {} })])
    .then(() => openGate({ ...options, calls: store.calls, worker }))
    .catch(async (error: unknown) => {
      await store.close();
      throw error;
    });

  const closed = new AbortController();
  void (async () => {
    while (await sleep(HEARTBEAT_MS, true, { signal: closed.signal }).catch(() => false)) {
      await renewLease().catch((err: unknown) => {
        if (!closed.signal.aborted) options.log.error({ err }, 'Could not renew the lease on client calls');
      });
    }
  })();

  return {
    gate,
    async close(callsEnded) {
      closed.abort();
      // If Redis is away, the lease expires instead.
      const reaped = callsEnded.then(() => store.workers.reap(worker)).catch(() => {});
      await Promise.race([reaped, sleep(CLOSE_TIMEOUT_MS, 0, { ref: false })]);
      await Promise.all([gate.close(), store.close()]);
    },
  };
}
