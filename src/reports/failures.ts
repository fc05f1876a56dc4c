import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { type ErrorLine, findErrorLine } from '../jobs/error-line.ts';
import type { FailureGroup } from '../jobs/failures.ts';
import type { Reason } from '../jobs/states.ts';
import type { DeadJobError } from '../store/jobs/batches.ts';

const SAMPLE_LINES = 6;
const SAMPLE_LENGTH = 1000;

/** These parts of a message differ between jobs that fail in the same way. They are removed in this order. */
const PARTICULARS = [
  // Quoted text. An apostrophe inside a word opens no quote.
  /(?<!\w)(?:'[^']*'|"[^"]*"|`[^`']*[`']|‘[^’]*’|“[^”]*”)/g,
  // Calls, lists, objects, arguments and type parameters.
  /\b\w+\(.*\)|\(.*\)|\[.*\]|\{.*\}|<.*>/g,
  // Numbers, ids, paths, and names in dotted, snake or camel case.
  /[^\s:,;]*(?:[\d_/\\]|\w\.\w|[a-z][A-Z])[^\s:,;]*/g,
  /\b(?:true|false|null|nil|None|undefined(?!:))\b|\S+(?= is not (?:defined|a function|a constructor|iterable))/g,
];

/** The compilers of Java, Kotlin and Go do not quote names. They also put the particulars after a colon. */
const BARE_NAMES = [
  /: .*| in (?:argument|assignment|return|variable) .*/g,
  /(?<=\b(?:package|class|interface|method|constructor|variable|field|exception|type|use|as|to|on|of) )\S+/g,
  /^\S+(?= (?:is|has|does|declared|redeclared|imported|undefined)\b)/g,
  /(?<= )[A-Z]\w*/g,
];

/** Returns the words that the same kind of error has in every job. */
function kindOf({ code = '', detail, hasBareNames }: ErrorLine): string {
  const patterns = hasBareNames ? [...PARTICULARS, ...BARE_NAMES] : PARTICULARS;
  // The placeholder keeps the place of a removed word for the later patterns.
  const words = patterns.reduce((text, pattern) => text.replace(pattern, '#'), detail).match(/\p{L}+/gu) ?? [];
  return [code, ...words].join(' ');
}

const causeOf = (reason: Reason, line: ErrorLine): string =>
  createHash('sha256')
    .update(`${reason} ${kindOf(line)}`)
    .digest('hex')
    .slice(0, 10);

function sampleOf(message: string, { index }: ErrorLine): string {
  const lines = message.split('\n').slice(index, index + SAMPLE_LINES);
  return stripVTControlCharacters(lines.join('\n')).slice(0, SAMPLE_LENGTH).toWellFormed().trimEnd();
}

/** Groups a batch's dead jobs by the cause of their last error, largest group first. */
export async function groupFailures(batchId: string, errors: AsyncIterable<DeadJobError>): Promise<FailureGroup[]> {
  const groups = new Map<string, FailureGroup>();
  for await (const { id, key = null, reason, message } of errors) {
    const line = findErrorLine(message);
    const cause = causeOf(reason, line);
    const group = groups.get(cause) ?? {
      cause,
      reason,
      count: 0,
      summary: line.text.toWellFormed(),
      sample: sampleOf(message, line),
      job_ids: [],
      job_keys: [],
      retry_command: `sluice retry ${batchId} --cause ${cause}`,
    };
    group.count = group.job_ids.push(id);
    group.job_keys.push(key);
    groups.set(cause, group);
  }
  return [...groups.values()].sort((a, b) => b.count - a.count);
}
