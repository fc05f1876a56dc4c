// A provider's statement of how long to wait may be wrong, so no wait rests on one for long without a probe.
import type { Provider } from '../config/providers.ts';
import type { ProbeSchedule } from '../store/gate/calls.ts';

type Probed = Pick<Provider, 'probe_seconds'>;

/** The longest wait that a per-minute limit can ask for, with some slack. It is taken at its word. */
const MAX_TRUSTED_WAIT_MS = 65_000;
/** A stated reset is usually right, so the probes before it thin out to this multiple of `probe_seconds`. */
const MAX_INTERVALS_BEFORE_RESET = 15;
/** A server that is down is often only restarting. */
const FIRST_OUTAGE_PROBE_MS = 1000;

export const probeIntervalMs = ({ probe_seconds }: Probed): number => Math.ceil(probe_seconds * 1000);

/** How long to wait before the next try, when the provider asks for `statedMs`. */
export function trustedWaitMs(provider: Probed, statedMs: number | undefined): number | undefined {
  if (!statedMs || statedMs <= 0) return undefined;
  return Math.ceil(statedMs <= MAX_TRUSTED_WAIT_MS ? statedMs : Math.min(statedMs, probeIntervalMs(provider)));
}

/** When to probe a provider that refuses all calls, and that may have said for how long. */
export function probesUntilReset(provider: Probed, statedMs?: number): ProbeSchedule {
  const first = trustedWaitMs(provider, statedMs);
  if (!statedMs || !first) return { probe_in: probeIntervalMs(provider) };
  const longest = Math.min(statedMs, MAX_INTERVALS_BEFORE_RESET * probeIntervalMs(provider));
  return { probe_in: first, max_probe_in: Math.ceil(longest) };
}

/** Adds a stated reset to a wait's detail, because `wake_at` gives only the next probe. */
export const withStatedReset = (detail: string, resetAt: number | undefined): string =>
  resetAt ? `${detail} The stated reset is at ${new Date(resetAt).toISOString()}.` : detail;

/** When to probe a server that is down. */
export function probesDuringOutage(provider: Probed): ProbeSchedule {
  const longest = probeIntervalMs(provider);
  return { probe_in: Math.min(FIRST_OUTAGE_PROBE_MS, longest), max_probe_in: longest };
}
