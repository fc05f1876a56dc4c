type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Each field of `edit` replaces the one in `stored`, and null removes it. */
function mergeFields(stored: unknown, edit: Fields): Fields {
  const merged = { ...(isFields(stored) && stored), ...edit };
  return Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== null));
}

function mergeJobs(stored: Fields[], edits: Fields[]): Fields[] {
  const byKey = new Map(edits.map((job) => [job.key, job]));
  const storedKeys = new Set(stored.map(({ key }) => key));
  return [
    ...stored.map((job) => mergeFields(job, byKey.get(job.key) ?? {})),
    ...edits.filter(({ key }) => !storedKeys.has(key)),
  ];
}

function mergeTemplates(stored: Fields[], edits: Fields[]): Fields[] {
  const length = Math.max(stored.length, edits.length);
  return Array.from({ length }, (_, position) => mergeFields(stored[position], edits[position] ?? {}));
}

export interface BatchEdit extends Fields {
  defaults?: Fields;
  /** Each has a `key`. */
  jobs?: Fields[];
  for_each?: Fields | Fields[];
}

/** Applies an edit to a batch's submission. Jobs are matched by key, and the templates of `for_each` by position. */
export function mergeEdit(stored: BatchEdit, { defaults, jobs, for_each, ...own }: BatchEdit): Fields {
  return {
    ...mergeFields(stored, own),
    ...(defaults && { defaults: mergeFields(stored.defaults, defaults) }),
    ...(jobs && { jobs: mergeJobs(stored.jobs ?? [], jobs) }),
    ...(for_each && { for_each: mergeTemplates([stored.for_each ?? []].flat(), [for_each].flat()) }),
  };
}
