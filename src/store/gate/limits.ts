import type { FleetLimits } from '../../jobs/rates.ts';
import type { StoreContext } from '../context.ts';
import { key } from '../keys.ts';

/** A JSON merge patch (RFC 7396) for the limits: null removes a limit. */
export type LimitsPatch = { [name: string]: number | boolean | null | undefined | LimitsPatch };

export interface LimitsState {
  /** These come from the config file of the API process that started last. */
  file: FleetLimits;
  /** The changes made at run time. They survive restarts and override the file. */
  overrides: LimitsPatch;
  inForce: FleetLimits;
}

/** The limits are stored in Redis, so that every worker applies the same ones whatever its own config file says. */
export interface Limits {
  read(): Promise<LimitsState | undefined>;
  publish(file: FleetLimits): Promise<void>;
  /** A worker calls this in case it started before any API process, or Redis has lost its data. */
  publishIfAbsent(file: FleetLimits): Promise<void>;
  override(patch: LimitsPatch, fileIfAbsent: FleetLimits): Promise<void>;
  /** Sets BullMQ's concurrency cap and pause to match the limits in force. */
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
    // Another process may change the limits while this one applies the old ones, so they are read again afterwards.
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
