import type { FleetLimits } from '../../jobs/rates.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';

/** Some limits, where null takes one away (RFC 7396). */
export type LimitsPatch = { [name: string]: number | boolean | null | undefined | LimitsPatch };

export interface LimitsState {
  /** From the config file of the API that started last. */
  file: FleetLimits;
  /** Changes made while running. They outlast restarts and win over the file. */
  overrides: LimitsPatch;
  inForce: FleetLimits;
}

/** The limits live in Redis, so that every worker keeps the same ones whatever its own config file says. */
export interface Limits {
  read(): Promise<LimitsState | undefined>;
  publish(file: FleetLimits): Promise<void>;
  /** For a worker that starts before any API has, or finds that Redis has lost its data. */
  publishIfAbsent(file: FleetLimits): Promise<void>;
  override(patch: LimitsPatch, fileIfAbsent: FleetLimits): Promise<void>;
  /** Makes BullMQ's cap and pause agree with the limits in force. */
  enforce(): Promise<void>;
}

const isTable = (value: unknown): value is LimitsPatch => typeof value === 'object' && value !== null;

function merge(under: object, patch: LimitsPatch): LimitsPatch {
  const merged = new Map<string, LimitsPatch[string]>(Object.entries(under));
  for (const [name, value] of Object.entries(patch)) {
    const before = merged.get(name);
    const after = isTable(value) ? merge(isTable(before) ? before : {}, value) : value;
    if (after === null || (isTable(after) && Object.keys(after).length === 0)) merged.delete(name);
    else if (after !== undefined) merged.set(name, after);
  }
  return Object.fromEntries(merged);
}

export function createLimits({ redis, run, queue }: StoreContext): Limits {
  async function load(): Promise<{ revision: number; state?: LimitsState }> {
    const { revision, file, overrides = '{}', in_force = '{}' } = await redis.hgetall(key('limits'));
    if (!file) return { revision: 0 };
    const state = { file: JSON.parse(file), overrides: JSON.parse(overrides), inForce: JSON.parse(in_force) };
    return { revision: Number(revision), state };
  }

  async function update(change: (state?: LimitsState) => Omit<LimitsState, 'inForce'>): Promise<void> {
    for (let done = false; !done; ) {
      const { revision, state } = await load();
      const { file, overrides } = change(state);
      const inForce = merge(file, overrides);
      done = await run('gate/set-limits', {
        revision,
        file: JSON.stringify(file),
        overrides: JSON.stringify(overrides),
        in_force: JSON.stringify(inForce),
        paused: inForce.paused,
        max_concurrent: inForce.max_concurrent,
      });
    }
    await enforce();
  }

  async function enforce(): Promise<void> {
    // Another process may change the limits while we apply the old ones, so look again afterwards.
    for (let applied = 0; ; ) {
      const { revision, state } = await load();
      if (!state || revision === applied) return;
      await queue.setCap(state.inForce);
      applied = revision;
    }
  }

  return {
    read: async () => (await load()).state,
    publish: (file) => update((state) => ({ file, overrides: state?.overrides ?? {} })),
    async publishIfAbsent(file) {
      await ((await load()).state ? enforce() : update((state) => state ?? { file, overrides: {} }));
    },
    override: (patch, file) =>
      update((state) => ({ file: state?.file ?? file, overrides: merge(state?.overrides ?? {}, patch) })),
    enforce,
  };
}
