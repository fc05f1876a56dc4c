import type { ServerResponse } from 'node:http';

/** The HTTP response to one client, which may disconnect at any moment. */
export class ClientConnection {
  /** Resolves when the response is over, whichever side ended it. */
  readonly closed: Promise<undefined>;
  readonly #response: ServerResponse;

  constructor(response: ServerResponse) {
    this.#response = response;
    this.closed = new Promise((resolve) => response.once('close', () => resolve(undefined)));
  }

  get isOpen(): boolean {
    return !this.#response.destroyed;
  }

  /** 0 until the headers are sent. */
  get status(): number {
    return this.#response.headersSent ? this.#response.statusCode : 0;
  }

  /** `headers` are added last, so a scripted response can replace the content type. */
  begin(status: number, contentType: string, headers: Record<string, string>): void {
    this.#response.setHeader('content-type', contentType);
    this.#response.setHeader('x-simulated', 'true');
    this.#response.writeHead(status, headers);
  }

  /** Sends the headers too, even when `text` is empty. */
  write(text: string): void {
    if (text) this.#response.write(text);
    else this.#response.flushHeaders();
  }

  end(text: string): void {
    this.#response.end(text);
  }

  /** A whole response. A body that is not a string is sent as JSON. */
  send(status: number, body: unknown, headers: Record<string, string> = {}): void {
    const isText = typeof body === 'string';
    this.begin(status, isText ? 'text/plain' : 'application/json', headers);
    this.end(isText ? body : JSON.stringify(body));
  }

  /** Destroys the socket once `text` is written. */
  cutAfter(text: string): void {
    this.#response.write(text, () => this.#response.destroy());
  }

  /** Ends early if the client disconnects, so that no timer outlives its call. */
  async wait(ms: number): Promise<void> {
    if (ms <= 0) return;
    let timer;
    await Promise.race([this.closed, new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
    clearTimeout(timer);
  }
}
