import { asObject, asObjects, asString, isObject, type Json, parseJson } from './json.ts';

/** What an error body says, whichever provider's envelope it came in. */
export interface Envelope {
  message: string;
  /** Every machine-readable name that it gives: type, code, status, quota id and the like. */
  codes: string[];
  /** The HTTP status that it names, which is all there is to go by after a 200. */
  status?: number;
  /** Gemini's `retryDelay`. */
  retryDelay?: string;
  /** When a quota returns, in any format. */
  resetsAt?: string;
  /** The limit headers that OpenRouter copies into the body, with lower-case names. */
  headers: Record<string, string>;
}

/** Takes parsed JSON, or the text of a body that is not JSON. */
export function readEnvelope(body: unknown): Envelope {
  const outer = Array.isArray(body) ? (body[0] as unknown) : body;
  const inner = isObject(outer) && outer.error ? outer.error : outer;
  const error = isObject(inner) ? inner : { message: inner };
  const metadata = asObject(error.metadata);
  const details = asObjects(error.details);

  const codes = [
    error.type,
    error.code,
    error.status,
    asObject(error.details).error_code,
    asObject(error.availability).code,
    metadata.error_type,
    metadata.limit_source,
    metadata.reason,
    ...details.map((detail) => detail.reason),
    ...details.flatMap((detail) => asObjects(detail.violations)).map((violation) => violation.quotaId),
  ];
  return {
    message: messageOf(error),
    codes: codes.map(asString).filter((code) => code !== '' && code !== 'error'),
    status: [error.code, error.status].map(scalar).map(Number).find(isErrorStatus),
    retryDelay: details.map((detail) => asString(detail.retryDelay)).find(Boolean),
    resetsAt: scalar(metadata.resets_at ?? error.resets_at) || undefined,
    headers: Object.fromEntries(
      Object.entries(asObject(metadata.headers)).map(([name, value]) => [name.toLowerCase(), scalar(value)]),
    ),
  };
}

const scalar = (value: unknown): string => (typeof value === 'number' ? String(value) : asString(value));

const isErrorStatus = (status: number): boolean => Number.isInteger(status) && status >= 400 && status < 600;

function messageOf(error: Json): string {
  const validation = asObjects(error.detail).map((problem) => asString(problem.msg));
  const own = asString(error.message) || asString(error.detail) || validation.join('; ');
  // OpenRouter says only "Provider returned error", and keeps the upstream's words here.
  const raw = asString(asObject(error.metadata).raw);
  if (!raw) return own || (Object.values(error).some(Boolean) ? JSON.stringify(error) : '');
  return `${own}: ${asString(asObject(asObject(parseJson(raw)).error).message) || raw}`;
}
