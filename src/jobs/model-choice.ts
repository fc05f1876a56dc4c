import type { ModelChoice } from './fields/checks.ts';
import { overlay } from './fields/settings.ts';
import { capFields, explicitCapOf } from './output-cap.ts';
import type { JobSpec } from './submission.ts';

/** Returns the job on another provider, model or effort. */
function withChoice(spec: JobSpec, choice: ModelChoice): JobSpec {
  const chosen = overlay(spec, choice) as JobSpec;
  // Fallbacks must share their provider's wire format, and each provider has service tiers of its own.
  const dropped = chosen.provider !== spec.provider && { fallback: undefined, service_tier: undefined };
  return { ...chosen, ...dropped, ...capFields(explicitCapOf(spec), chosen.effort) };
}

/** Returns the job as it runs after the first `escalations` entries of its `escalate`. */
export const escalated = (spec: JobSpec, escalations: number): JobSpec =>
  (spec.escalate ?? []).slice(0, escalations).reduce(withChoice, spec);

/** Returns the job with its reviewer's provider, model and effort. `spec` is the job before any escalation. */
export function onReviewModel(spec: JobSpec): JobSpec {
  const { prompt: _, ...choice } = typeof spec.review === 'object' ? spec.review : {};
  return withChoice(spec, choice);
}

/** Returns the job on each model that it may use: its own, each entry of `escalate`, and its reviewer's. */
export function modelVariantsOf(spec: JobSpec): JobSpec[] {
  const authors = [spec, ...(spec.escalate ?? []).map((_, i) => escalated(spec, i + 1))];
  return spec.review ? [...authors, onReviewModel(spec)] : authors;
}
