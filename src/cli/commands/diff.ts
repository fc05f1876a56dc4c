import type { Client } from '../../client/client.ts';
import { printable } from '../../client/format.ts';
import { jobPathOf } from '../../client/ids.ts';
import type { Job } from '../../jobs/job.ts';
import { type JsonOption, print, printNote, toJson } from '../format/output.ts';

/** `sluice diff JOB`: prints the job's changes as of its last checkpoint, whether or not they landed. */
export async function diff(client: Client, id: string, { json }: JsonOption): Promise<void> {
  const path = jobPathOf(id);
  const patch = await client<Buffer>('GET', `${path}/diff`, undefined, { raw: true });
  if (json) return print(toJson({ job_id: id, diff: patch.toString() }));
  if (patch.length === 0)
    return printNote(`${id} is ${(await client<Job>('GET', path)).state}, and has changed no files.`);
  // Piped output is not sanitized, because `git apply` needs the exact bytes.
  process.stdout.write(process.stdout.isTTY ? printable(patch.toString()) : patch);
}
