import { StringDecoder } from 'node:string_decoder';
import { isObject, type Json, parseJson } from '../../providers/json.ts';

/** Turns the chunks of `--output-format stream-json` into events. A line that is no JSON object is passed over. */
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
