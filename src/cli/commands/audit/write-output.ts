import { writeFileSync } from 'node:fs';
import { SetupError } from '../../../config/setup-error.ts';
import { messageOf } from '../../../jobs/text.ts';

/** With the flag `wx`, an existing file is kept, because the user may have edited it. */
export function writeOutput(path: string, text: string, flag: 'w' | 'wx'): void {
  try {
    writeFileSync(path, text, { flag });
  } catch (error) {
    throw new SetupError(`Cannot write ${path} (${messageOf(error)}). Give another name.`);
  }
}
