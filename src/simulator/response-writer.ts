import type { Line } from './connection.ts';
import type { Dialect, ErrorResponse } from './dialect.ts';
import { type Heading, halves, type Reply } from './reply.ts';

/** How an admitted call's response reaches the client: as a stream of events, or as one JSON body. */
export interface Delivery {
  /** Sends whatever goes out before the model has written anything. */
  open(): void;
  /** Makes sure that the client has the headers, for a call that will get no more. */
  stall(): void;
  complete(reply: Reply): void;
  cut(reply: Reply): void;
  /** Ends with an error, after half of `reply` where it is possible to send half. */
  fail(error: ErrorResponse, reply?: Reply): void;
}

/** A function, because limit headers describe the moment at which they are sent. */
type Headers = () => Record<string, string>;

export function streamed(
  line: Line,
  dialect: Dialect,
  heading: Heading,
  body: Record<string, unknown>,
  headers: Headers,
): Delivery {
  const events = dialect.stream(heading, body);
  return {
    open() {
      line.begin(200, 'text/event-stream', headers());
      line.write(events.opening());
    },
    stall() {},
    complete: (reply) => line.end(events.content(reply).join('') + events.closing(reply)),
    cut: (reply) => line.cutAfter(halves(events.content(reply).join(''))[0]),
    fail(error, reply) {
      const content = reply ? events.content(reply) : [];
      line.end(content.slice(0, content.length >> 1).join('') + events.failure(error));
    },
  };
}

export function inOnePiece(line: Line, dialect: Dialect, heading: Heading, headers: Headers): Delivery {
  return {
    open() {},
    stall() {
      line.begin(200, 'application/json', headers());
      line.write('');
    },
    complete: (reply) => line.send(200, dialect.whole(heading, reply), headers()),
    cut(reply) {
      line.begin(200, 'application/json', headers());
      line.cutAfter(halves(JSON.stringify(dialect.whole(heading, reply)))[0]);
    },
    fail: (error) => line.send(error.status, error.body, headers()),
  };
}
