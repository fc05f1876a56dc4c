/**
 * Reasoning counts toward the cap. OpenAI advises at least 25,000 tokens, and Anthropic 64,000 at its top two efforts.
 */
export const defaultOutputCap = (effort?: string): number => (effort === 'xhigh' || effort === 'max' ? 64_000 : 32_768);

/**
 * Few replies are longer than this. The rest of a default cap is headroom, which is dropped if it would cost too much.
 */
export const USUAL_OUTPUT_TOKENS = 8192;

interface CapSettings {
  max_output_tokens: number;
  default_output_cap?: true;
}

export const hasDefaultCap = (settings: CapSettings): boolean => settings.default_output_cap === true;

/** The cap that the user set, if any. */
export const explicitCapOf = (settings: CapSettings): number | undefined =>
  hasDefaultCap(settings) ? undefined : settings.max_output_tokens;

/** Returns a job's output cap fields: the cap that the user set, or else the default for the job's effort. */
export const capFields = (explicit: number | undefined, effort: string | undefined): CapSettings => ({
  max_output_tokens: explicit ?? defaultOutputCap(effort),
  default_output_cap: explicit === undefined || undefined,
});

/** Returns a job's cap for a context window of this size. Headroom takes at most a quarter of the window. */
export function outputCapOf(settings: CapSettings, window: number | undefined): number {
  const cap = settings.max_output_tokens;
  if (!window || !hasDefaultCap(settings)) return cap;
  return Math.min(cap, Math.max(USUAL_OUTPUT_TOKENS, Math.floor(window / 4)));
}
