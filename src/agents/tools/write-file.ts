import { constants } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { resolveForWriting, withFile } from './paths.ts';
import type { Tool } from './tool.ts';

const input = z.object({ path: z.string(), content: z.string() });

export const writeFile: Tool<z.infer<typeof input>> = {
  name: 'write_file',
  description: 'Create or overwrite a file. Makes parent folders.',
  input,
  writes: true,
  async run({ path, content }, context) {
    if (path.endsWith('/')) throw new Error('That path names a folder. Add the name of the file.');
    const resolved = await resolveForWriting(await context.place(), path);
    await mkdir(dirname(resolved.real), { recursive: true });
    // Writing in place keeps the mode. It need not be atomic: after a crash the files come from the last snapshot.
    const flags = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC;
    await withFile(resolved, flags, (file) => file.writeFile(content));
    return { content: `Wrote ${Buffer.byteLength(content)} bytes to ${resolved.relative}.` };
  },
};
