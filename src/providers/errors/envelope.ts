import { asObject, asObjects, asString, isObject, type Json, parseJson } from '../json.ts';

/** The content of an error body, normalised from any provider's envelope. */
export interface Envelope {
  message: string;
  /** Every machine-readable identifier in the body: type, code, status, quota id and the like. */
  codes: string[];
  /** The HTTP status in the body. It replaces the response's own for an error that follows a 200. */
  status?: number;
  /** The wait that the body asks for, such as Gemini's `retryDelay`. */
  retryDelay?: string;
  /** When a quota resets, in any format. */
  resetsAt?: string;
  /** The limit headers that OpenRouter copies into the body, with lower-case names. */
  headers: Record<string, string>;
}

/** MiniMax reports an error in `base_resp`, with a 200. A `status_code` of 0 there means success. */
const failedBaseResp = ({ base_resp }: Json): Json | undefined => {
  const { status_code: code, status_msg: message } = asObject(base_resp);
  return Number(scalar(code)) > 0 ? { code, message } : undefined;
};

/** Whether a body or an event that came with a 200 is an error. */
export const isErrorEnvelope = (body: Json): boolean =>
  Boolean(body.error) || body.type === 'error' || body.object === 'error' || failedBaseResp(body) !== undefined;

/** Takes parsed JSON, or the text of a body that is not JSON. */
export function readEnvelope(body: unknown): Envelope {
  const outer = Array.isArray(body) ? (body[0] as unknown) : body;
  const baseResp = failedBaseResp(asObject(outer));
  const inner = asObject(outer).error || baseResp || outer;
  const error = isObject(inner) ? inner : { message: titleOf(inner) ?? inner };
  const message = errorTextOf(error);
  const metadata = asObject(error.metadata);
  const details = asObjects(error.details);

  const codes = [
    error.type,
    error.code,
    error.status,
    ...[error.code, error.type, baseResp?.code].map(scalar).filter((code) => /^\d{4}$/.test(code)),
    // MiniMax ends its message with the code, and Z.ai may begin with it.
    /(?<=^\[)\d{4}(?=\])|(?<=[a-z] \()\d{4}(?=\)$)/.exec(message)?.[0],
    asObject(error.details).error_code,
    asObject(error.availability).code,
    metadata.error_type,
    metadata.limit_source,
    metadata.reason,
    ...details.map((detail) => detail.reason),
    ...details.flatMap((detail) => asObjects(detail.violations)).map((violation) => violation.quotaId),
  ];
  return {
    message,
    codes: codes.map(asString).filter((code) => code !== '' && code !== 'error'),
    status: [error.code, error.status].map(scalar).map(Number).find(isErrorStatus),
    retryDelay: details.map((detail) => asString(detail.retryDelay)).find(Boolean) ?? scalar(error.resets_in_seconds),
    resetsAt: scalar(metadata.resets_at ?? error.resets_at) || undefined,
    headers: Object.fromEntries(
      Object.entries(asObject(metadata.headers)).map(([name, value]) => [name.toLowerCase(), scalar(value)]),
    ),
  };
}

const scalar = (value: unknown): string => (typeof value === 'number' ? String(value) : asString(value));

const isErrorStatus = (status: number): boolean => Number.isInteger(status) && status >= 400 && status < 600;

/** A firewall or a proxy answers with a whole page, whose title says what happened. */
const titleOf = (page: unknown): string | undefined => /<title>([^<]{1,300})<\/title>/i.exec(asString(page))?.[1];

function describeProblem({ loc, msg }: Json): string {
  const field = Array.isArray(loc) ? loc.map(scalar).join('.') : '';
  return field ? `${field}: ${asString(msg)}` : asString(msg);
}

function errorTextOf(error: Json): string {
  // Mistral nests the list of invalid fields inside `message`.
  const { detail, message: nested } = isObject(error.message) ? error.message : error;
  const problems = asObjects(detail).map(describeProblem).join('; ');
  const own = asString(nested) || asString(error.msg) || asString(detail) || problems;
  // OpenRouter says only "Provider returned error", and puts the upstream's message here.
  const raw = asString(asObject(error.metadata).raw);
  if (!raw) return own || (Object.values(error).some(Boolean) ? JSON.stringify(error) : '');
  return `${own}: ${asString(asObject(asObject(parseJson(raw)).error).message) || raw}`;
}
