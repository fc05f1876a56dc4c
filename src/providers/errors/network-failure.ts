import { asObject, asString } from '../json.ts';
import type { Failure } from '../types.ts';

const SILENT =
  'The provider sent nothing for longer than the idle timeout. For a slow model, raise idle_timeout_seconds.';
const UNREACHABLE = 'Check base_url and the network.';

const HINTS: [code: RegExp, hint: string][] = [
  [/^UND_ERR_(HEADERS|BODY)_TIMEOUT$/, SILENT],
  [/^ECONNREFUSED$/, 'Nothing is listening there: start the server, or correct its address.'],
  [/^(ENOTFOUND|EAI_AGAIN)$/, `The host name did not resolve. ${UNREACHABLE}`],
  [/^(UND_ERR_CONNECT_TIMEOUT|ETIMEDOUT|E(HOST|NET)UNREACH)$/, `${UNREACHABLE} It may need HTTPS_PROXY.`],
  [/^ERR_SSL_WRONG_VERSION_NUMBER$/, 'The server does not speak TLS: try http:// in base_url.'],
  [/CERT|UNABLE_TO_VERIFY/, 'To trust a private certificate authority, set NODE_EXTRA_CA_CERTS.'],
  [/^(EMFILE|ENFILE)$/, 'Too many files are open: raise `ulimit -n`, or lower max_in_flight.'],
];

/** The failure for a call that got no HTTP response. `destination` is for the message. */
export function networkFailure(error: Error, destination: string, sanitize: (text: string) => string): Failure {
  const code = asString(asObject(error).code);
  // Only the key can hold such a character: configured headers are validated at start-up.
  if (code === 'UND_ERR_INVALID_ARG' && /^invalid \S+ header$/.test(error.message)) {
    const message = 'The key holds a line break or another character that HTTP cannot carry. Copy it again.';
    return { class: 'auth', message };
  }
  if (error.message.startsWith('Proxy response (407)')) {
    return {
      class: 'auth',
      message: `The call to ${destination} got HTTP 407. Check the user and password in HTTPS_PROXY.`,
    };
  }
  const hint = HINTS.find(([pattern]) => pattern.test(code))?.[1];
  // When every address of a host fails, Node's error has a code but no message.
  const message = `The call to ${destination} failed: ${sanitize(error.message || code)}.${hint ? ` ${hint}` : ''}`;
  // A server that is silent is up, and may only be too slow for its timeout.
  return { class: 'transient', message, ...(code && { code }), ...(hint !== SILENT && { mayBeOutage: true }) };
}
