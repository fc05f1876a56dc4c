// A shared prefix is a start of a job's first message that other jobs have too. It is given by its length.

/** A shorter prefix saves too little to be worth a breakpoint. */
export const MIN_PREFIX_LENGTH = 512;
/** Anthropic allows four breakpoints. The system prompt and the latest message take the other two. */
export const MAX_PREFIXES = 2;
/** A prefix gives up at most this many shared characters to end at a line break. */
const MAX_LINE_SEARCH = 256;
/** White space, and the punctuation of Chinese and Japanese, which have no spaces. */
const WORD_END = /[\s\u3001\u3002\uff01\uff0c\uff1b\uff1f]/;

/** The fields of a job's spec that decide how its first message starts. */
export interface JobText {
  instructions?: string | undefined;
  prompt: string;
  shared_prefix_lengths?: number[] | undefined;
}

/** The text that goes before the prompt. It is empty for a job with no `instructions`. */
export const preambleOf = ({ instructions }: JobText): string =>
  instructions && /\S/.test(instructions) ? `${instructions}\n\n` : '';

/** The start of a job's first message, which is all the text that its author wrote. */
export const openingOf = (job: JobText): string => preambleOf(job) + job.prompt;

/** The length of the longest prefix that all `texts` have. Their first `from` characters must be equal. */
export function commonLength(texts: string[], from = 0): number {
  const [first = ''] = texts;
  let length = first.length;
  for (const text of texts) {
    if (text.slice(from, length) === first.slice(from, length)) continue;
    // Bisecting with slices lets the engine compare memory, which is far faster than a loop over characters.
    let equalUpTo = from;
    while (length - equalUpTo > 1) {
      const middle = (equalUpTo + length) >>> 1;
      if (text.slice(equalUpTo, middle) === first.slice(equalUpTo, middle)) equalUpTo = middle;
      else length = middle;
    }
    length = equalUpTo;
  }
  return length;
}

/**
 * Where a prefix should end, given that `sharedLength` characters are shared: after a line if one ends nearby, or else
 * after a word. So no path is split between two blocks, and jobs with the same guide get the same prefix however their
 * own parts begin. Returns 0 if too little is shared.
 */
export function prefixLengthOf(text: string, sharedLength: number): number {
  // Providers reject a blank block, so some text must follow the prefix.
  const shared = text.slice(0, Math.min(sharedLength, text.trimEnd().length - 1));
  let length = shared.lastIndexOf('\n') + 1;
  if (shared.length - length > MAX_LINE_SEARCH) {
    length = shared.length;
    while (length > 0 && !WORD_END.test(shared.charAt(length - 1))) length--;
  }
  return length >= MIN_PREFIX_LENGTH ? length : 0;
}
