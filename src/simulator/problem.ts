import type { z } from 'zod';
import type { Dimension } from './types.ts';

/** Why a call is not served. Each dialect maps it to its own status and message. `at` is a path into the request. */
export type Problem =
  | { kind: 'wrong_key' }
  | { kind: 'unknown_model'; model: string }
  | { kind: 'malformed'; at: string; detail: string }
  | { kind: 'lone_surrogate' }
  | { kind: 'empty_content' | 'empty_text'; at: string }
  | { kind: 'unanswered_call' | 'unmatched_result'; at: string; id: string }
  | { kind: 'trailing_assistant' }
  | { kind: 'thinking_missing' | 'thinking_changed' | 'thinking_rebound'; at: string }
  | { kind: 'context_overflow'; tokens: number; limit: number }
  | { kind: 'rate_limited'; dimension: Dimension; perMinute: number; requested: number; waitMs: number }
  | { kind: 'never_fits'; dimension: Dimension; perMinute: number; requested: number }
  | { kind: 'too_many_in_flight'; waitMs: number }
  | { kind: 'throttled' | 'overloaded' | 'server_error' | 'quota' }
  | { kind: 'script_threw'; detail: string };

/** Thrown by any step that finds a call cannot be served. */
export class ProblemError extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.kind);
    this.problem = problem;
  }
}

/** Parses `value`, or throws a `ProblemError` that names the field. `at` is the path of `value` in the request. */
export function parseOrReject<T>(schema: z.ZodType<T>, value: unknown, at?: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const path = [at, ...(issue?.path ?? [])].filter((step) => step !== undefined).join('.');
  throw new ProblemError({ kind: 'malformed', at: path || 'body', detail: issue?.message ?? 'Invalid input' });
}
