import type { CommandOutput } from '../../jobs/selector-command.ts';
import { batchJobSchema, type JobFields, type Template } from '../../jobs/submission.ts';
import { validate } from '../../jobs/validation.ts';
import type { Tree } from '../../workspace/types.ts';
import { itemsIn } from './command-output.ts';
import type { Graph } from './graph.ts';
import { groupItems } from './grouping.ts';
import { keyOf } from './keys.ts';
import { type Group, type Item, pathValuesOf, TemplateError } from './placeholders.ts';
import { foldersIn, select } from './select.ts';
import { instantiate } from './template.ts';
import { sampleOf, type Warn } from './warnings.ts';

export interface ExpansionContext {
  /** The files at `base`. */
  tree: Tree;
  /** The keys and aliases of the earlier jobs. */
  keys: ReadonlySet<string>;
  /** Runs the template's `command`. */
  runCommand: (command: string) => Promise<CommandOutput>;
  warn: Warn;
  /** Is called with each job as it is made, and throws if the batch has grown too large. */
  count: (job: JobFields) => void;
}

export interface ExpandedJob {
  fields: JobFields;
  /** The key that each of the job's items would have had as a job of its own. `depends_on` may name these too. */
  aliases: string[];
}

/** A dry run warns of a cycle that has at least this many items, and this share of all the items. */
const LARGE_CYCLE = { items: 3, share: 0.25 };

/** Expands a template into jobs. Throws `TemplateError` or `GlobError`. */
export async function expand(template: Template, context: ExpansionContext): Promise<ExpandedJob[]> {
  const { packages, command, group } = template;
  const fields = jobFieldsOf(template);
  const { items, dependencies } = await selectInOrder(template, context);
  const { groups, largestCycle } = groupItems(items, dependencies ?? new Map(), group ?? 1);
  if (largestCycle.length >= Math.max(LARGE_CYCLE.items, items.length * LARGE_CYCLE.share))
    context.warn(largeCycleWarning(largestCycle, items.length));

  const keys = new Map([...groups.keys()].map((members) => [members, keyOf(fields.key, members)]));
  return [...groups].map(([members, used]) => {
    const job = instantiate(fields, members, context.keys);
    if (command || (members.length > 1 && !packages)) checkLimits(job, members);
    if (dependencies) job.depends_on = [...(job.depends_on ?? []), ...used.flatMap((other) => keys.get(other) ?? [])];
    context.count(job);
    return { fields: job, aliases: members.length > 1 ? members.map((item) => keyOf(fields.key, [item])) : [] };
  });
}

const jobFieldsOf = (template: Template): JobFields =>
  Object.fromEntries(Object.entries(template).filter(([field]) => field in batchJobSchema.shape));

/** The readers of manifests and imports are loaded on first use, because their parsers would slow every start. */
async function selectInOrder(
  template: Template,
  context: ExpansionContext,
): Promise<{ items: Item[]; dependencies?: Graph<Item> }> {
  const { tree, warn } = context;
  if (template.packages) {
    const { packageGraph } = await import('./packages/package-graph.ts');
    const dependencies = await packageGraph(template.packages, tree, warn);
    return { items: [...dependencies.keys()], dependencies };
  }
  const items = await selectItems(template, context);
  if (!template.order) return { items };
  const { importGraph } = await import('./imports/import-graph.ts');
  return { items, dependencies: await importGraph(items, tree, warn) };
}

async function selectItems(
  { files, directories, command, group }: Template,
  context: ExpansionContext,
): Promise<Item[]> {
  const { tree } = context;
  if (command) {
    const items = itemsIn(await context.runCommand(command), tree.paths, context.warn);
    // `grep -r` and `find` print in the order of the disk, which would give other groups and keys on the next run.
    const nameOf = ({ path = '', printed }: Item): string => printed?.key ?? path;
    return group ? items.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1)) : items;
  }
  const globs = files ?? directories ?? [];
  const kind = files ? 'file' : 'folder';
  const paths = select(files ? tree.paths : foldersIn(tree.paths), globs);
  if (paths.length === 0) {
    throw new TemplateError(
      `${JSON.stringify(globs)} matches no ${kind}. Only committed files count, as of \`base\`, and "**/" is needed to match in subfolders`,
    );
  }
  return paths.map((path) => pathValuesOf(path, kind));
}

/** Printed values and long groups can make a field invalid that was valid in the template. */
function checkLimits({ key, ...job }: JobFields, members: Group): void {
  const [issue] = validate(batchJobSchema, { ...job, depends_on: undefined }).issues ?? [];
  if (key === '') throw new TemplateError('The `key` of a job is empty. Use a field that every line has a value for');
  if (!issue) return;
  const advice = members.length > 1 ? `. The job has ${members.length} items, so a smaller \`group\` may help` : '';
  throw new TemplateError(
    `With its placeholders filled, the job "${key}" has an invalid \`${issue.path.join('.')}\`: ${issue.detail}${advice}`,
  );
}

function largeCycleWarning(cycle: Item[], total: number): string {
  const paths = sampleOf(cycle.flatMap(({ path }) => path ?? []));
  return `${cycle.length} of the ${total} paths depend on each other in a cycle, so they are one job: ${paths}. Break the cycle, or select them in a template with no order.`;
}
