import { constants } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { bomOf, encode, withoutBom } from './encoding.ts';
import { readExisting } from './existing-file.ts';
import { withEndingsOf } from './line-endings.ts';
import { type ResolvedPath, resolveForWriting, withFile } from './paths.ts';
import type { Tool } from './tool.ts';

const input = z.object({ path: z.string(), content: z.string() });

export const writeFile: Tool<z.infer<typeof input>> = {
  name: 'write_file',
  description: 'Create or overwrite a file. Makes parent folders.',
  input,
  writes: true,
  async run({ path, content }, context) {
    if (path.endsWith('/')) throw new Error('That path names a folder. Add the name of the file.');
    const resolved = await resolveForWriting(await context.openWorkspace(), path);
    const bytes = await inFormatOf(resolved, content);
    await mkdir(dirname(resolved.real), { recursive: true });
    // Writing in place keeps the file mode. The write need not be atomic, because a crash restores the last snapshot.
    const flags = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC;
    await withFile(resolved, flags, (file) => file.writeFile(bytes));
    // Without the note, an agent whose task is to convert the file would believe that it had.
    const note = bytes.equals(Buffer.from(content))
      ? ''
      : ' It keeps its encoding, byte-order mark and line endings. Only a command can change those.';
    return { content: `Wrote ${bytes.length} bytes to ${resolved.relative}.${note}` };
  },
};

/** Encodes `content` with the encoding, byte-order mark and line endings of the file that it replaces, if there is one. */
async function inFormatOf(path: ResolvedPath, content: string): Promise<Buffer> {
  const existing = await readExisting(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (!existing) return Buffer.from(content);
  const { text, encoding } = existing;
  if (text === undefined) {
    throw new Error(
      `${path.relative} is not valid UTF-8 and its encoding is unknown, so a rewrite would garble it. ` +
        'Change its ASCII text with edit_file, or use a command that keeps its encoding.',
    );
  }
  const bom = bomOf(text) || bomOf(content);
  return encode(bom + withEndingsOf(withoutBom(text), withoutBom(content)), encoding);
}
