import { StringDecoder } from 'node:string_decoder';
import { isObject, type Json, parseJson } from '../../providers/json.ts';

/** Parses the chunks of `--output-format stream-json` into events. Skips lines that are not JSON objects. */
export function eventReader(onEvent: (event: Json) => void): (chunk: Buffer) => void {
  const decoder = new StringDecoder('utf8');
  let unfinished = '';
  return (chunk) => {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const event of lines.map(parseJson).filter(isObject)) onEvent(event);
  };
}
