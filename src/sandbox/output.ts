/** Keeps the start and end of a stream, because a build prints its task first and its failure last. */
export class CappedOutput {
  readonly #headBytes: number;
  readonly #tailBytes: number;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #seen = 0;

  constructor(maxBytes: number) {
    this.#headBytes = Math.floor(maxBytes / 3);
    this.#tailBytes = maxBytes - this.#headBytes;
  }

  add(chunk: Buffer): void {
    this.#seen += chunk.length;
    const headSpace = this.#headBytes - this.#head.length;
    if (headSpace > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, headSpace)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(headSpace).subarray(-this.#tailBytes)]).subarray(
      -this.#tailBytes,
    );
  }

  text(): string {
    const cut = this.#seen - this.#head.length - this.#tail.length;
    if (cut === 0) return Buffer.concat([this.#head, this.#tail]).toString();
    const firstWhole = this.#tail.subarray(0, 4).findIndex((byte) => !continuesCharacter(byte));
    const tail = this.#tail.toString('utf8', Math.max(firstWhole, 0));
    return `${wholeCharacters(this.#head)}\n[... ${cut} bytes cut ...]\n${tail}`;
  }
}

/** Decodes the start of a longer text, leaving out a character that the cut split. */
function wholeCharacters(bytes: Buffer): string {
  return new TextDecoder().decode(bytes, { stream: true });
}

function continuesCharacter(byte: number): boolean {
  return (byte & 0b1100_0000) === 0b1000_0000;
}
