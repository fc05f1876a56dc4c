import { constants } from 'node:fs';
import type { Redact } from '../config/secrets.ts';
import { messageOf } from '../jobs/text.ts';
import { decodeExactly, encodingOf, isBinary, withoutBom } from './tools/encoding.ts';
import { readStart, resolveInside, type WorkspaceRoots, withFile } from './tools/paths.ts';

/** The first message is billed on every turn. These are about 25,000 and 50,000 tokens of code. */
export const MAX_ATTACHMENT_BYTES = 100_000;
const MAX_ATTACHED_BYTES = 200_000;

/** Where a job's attachments come from. */
export interface AttachmentSource {
  openWorkspace: () => Promise<WorkspaceRoots>;
  redact: Redact;
}

/**
 * The part of a first message that holds the files of `attach`. A file that cannot be attached gets a note instead of
 * failing the job, because the agent may be meant to create it, or may read it in pages.
 */
export async function describeAttachments(
  paths: string[],
  { openWorkspace, redact }: AttachmentSource,
): Promise<string> {
  const workspace = await openWorkspace();
  const sections = ['# Attached files\n\nThis is their content as you start, so you need not read them.'];
  let bytesLeft = MAX_ATTACHED_BYTES;
  for (const path of new Set(paths)) {
    let content: string;
    try {
      const bytes = await readAttachment(workspace, path, bytesLeft);
      content = describeContent(bytes, redact);
      bytesLeft -= bytes.length;
    } catch (error) {
      content = `Not attached. ${describeError(error)}`;
    }
    sections.push(`## ${JSON.stringify(path)}\n\n${content}`);
  }
  return sections.join('\n\n');
}

async function readAttachment(workspace: WorkspaceRoots, path: string, bytesLeft: number): Promise<Buffer> {
  const resolved = await resolveInside(workspace, path);
  const bytes = await withFile(resolved, constants.O_RDONLY, (file) => readStart(file, MAX_ATTACHMENT_BYTES + 1));
  if (isBinary(bytes)) throw new Error('It is a binary file.');
  if (bytes.length > MAX_ATTACHMENT_BYTES)
    throw new Error(`It is larger than the limit of ${MAX_ATTACHMENT_BYTES} bytes. Read the parts that you need.`);
  if (bytes.length > bytesLeft)
    throw new Error(`The files together may have at most ${MAX_ATTACHED_BYTES} bytes. Read it if you need it.`);
  return bytes;
}

function describeContent(bytes: Buffer, redact: Redact): string {
  if (bytes.length === 0) return 'The file is empty.';
  const encoding = encodingOf(bytes);
  const text = decodeExactly(bytes, encoding);
  if (text === undefined) throw new Error(`It is not valid ${encoding.toUpperCase()}.`);
  return fenced(redact(withoutBom(text)));
}

/** The fence is longer than any run of backticks in the text, so the text cannot close it. */
function fenced(text: string): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}\n${text}${text.endsWith('\n') ? '' : '\n'}${fence}`;
}

/** A system error's own message is not used, because it names the workspace's path on the host. */
function describeError(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT' || code === 'ENOTDIR') return 'There is no such file.';
  return code ? `It could not be read (${code}).` : messageOf(error);
}
