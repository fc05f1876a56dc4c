import type { ClientConnection } from './connection.ts';
import type { Dialect, ErrorResponse } from './dialect.ts';
import { halves, type Reply, type ResponseMeta } from './reply.ts';

/** How an admitted call's response reaches the client: as a stream of events, or as one JSON body. */
export interface ResponseWriter {
  /** Sends whatever goes out before the model has written anything. */
  open(): void;
  /** Flushes the headers, for a call that will then hang. */
  stall(): void;
  complete(reply: Reply): void;
  cut(reply: Reply): void;
  /** Ends with an error, after half of `reply` where it is possible to send half. */
  fail(error: ErrorResponse, reply?: Reply): void;
}

/** A function, because limit headers describe the moment at which they are sent. */
type Headers = () => Record<string, string>;

export function streamWriter(
  connection: ClientConnection,
  dialect: Dialect,
  meta: ResponseMeta,
  body: Record<string, unknown>,
  headers: Headers,
): ResponseWriter {
  const events = dialect.stream(meta, body);
  return {
    open() {
      connection.begin(200, 'text/event-stream', headers());
      connection.write(events.opening());
    },
    stall() {},
    complete: (reply) => connection.end(events.content(reply).join('') + events.closing(reply)),
    cut: (reply) => connection.cutAfter(halves(events.content(reply).join(''))[0]),
    fail(error, reply) {
      const content = reply ? events.content(reply) : [];
      connection.end(content.slice(0, content.length >> 1).join('') + events.failure(error));
    },
  };
}

export function jsonWriter(
  connection: ClientConnection,
  dialect: Dialect,
  meta: ResponseMeta,
  headers: Headers,
): ResponseWriter {
  return {
    open() {},
    stall() {
      connection.begin(200, 'application/json', headers());
      connection.write('');
    },
    complete: (reply) => connection.send(200, dialect.jsonBody(meta, reply), headers()),
    cut(reply) {
      connection.begin(200, 'application/json', headers());
      connection.cutAfter(halves(JSON.stringify(dialect.jsonBody(meta, reply)))[0]);
    },
    fail: (error) => connection.send(error.status, error.body, headers()),
  };
}
