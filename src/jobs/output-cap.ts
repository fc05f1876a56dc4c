/** Reasoning spends the cap too. OpenAI advises at least 25,000 tokens, and Anthropic 64,000 at its top two efforts. */
export const defaultOutputCap = (effort?: string): number => (effort === 'xhigh' || effort === 'max' ? 64_000 : 32_768);

/** Few replies are longer. The rest of a default cap is headroom, which is given up where it would cost too much. */
export const USUAL_OUTPUT_TOKENS = 8192;

interface CapSettings {
  max_output_tokens: number;
  effort?: string;
}

export const hasDefaultCap = ({ max_output_tokens, effort }: CapSettings): boolean =>
  max_output_tokens === defaultOutputCap(effort);

/** A job's cap in a context window of this size. Headroom takes at most a quarter of the window. */
export function outputCapOf(settings: CapSettings, window: number | undefined): number {
  const cap = settings.max_output_tokens;
  if (!window || !hasDefaultCap(settings)) return cap;
  return Math.min(cap, Math.max(USUAL_OUTPUT_TOKENS, Math.floor(window / 4)));
}
