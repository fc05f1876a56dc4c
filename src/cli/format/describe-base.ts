import { counted, oneLine } from '../../client/format.ts';
import type { Batch } from '../../jobs/job.ts';
import type { Sync } from '../../jobs/sync.ts';

const PATHS_SHOWN = 5;

const IN_PROGRESS: Partial<Record<Sync['state'], string>> = {
  running: 'being merged into the branch',
  resolving: 'will be merged once the jobs that conflict with it have succeeded again',
};

/** The lines of a batch's description that say how it stands to its base. There are none if the base has not moved. */
export function describeBase({ id, sync, base_status: status }: Batch): string[] {
  const progress = sync && IN_PROGRESS[sync.state];
  if (progress) return [`  Base    ${progress}`];
  if (!status) return [];
  const { behind, is_rewritten, new_path_count: count, new_paths } = status;
  const advice = is_rewritten
    ? 'but it was rewritten, or HEAD is another branch'
    : sync?.state === 'failed'
      ? 'but the last sync has failed'
      : `to merge with \`sluice sync ${id}\``;
  const sample = new_paths.slice(0, PATHS_SHOWN).map((path) => oneLine(path, 200));
  if (count > sample.length) sample.push('…');
  return [
    ...(behind > 0 ? [`  Base    has ${counted(behind, 'new commit')}, ${advice}`] : []),
    ...(count > 0
      ? [
          `  New     for_each would now select ${counted(count, 'more path')}: ${sample.join(', ')}`,
          `          Add their jobs${behind > 0 ? ' after the sync' : ''} with \`sluice run FILE --update ${id}\`.`,
        ]
      : []),
  ];
}
