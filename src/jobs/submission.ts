import { z } from 'zod';
import { isDeeperThan, LIMITS } from './limits.ts';
import { scopeSchema } from './scope/scope.ts';
import { name, settingsSchema, tokenCount, usd } from './settings.ts';

const withoutNul = (text: z.ZodString): z.ZodString =>
  text.refine((value) => !value.includes('\0'), 'Remove the NUL character: no command can be given one');

const command = withoutNul(z.string().min(1).max(LIMITS.commandLength));
const gitName = withoutNul(z.string().min(1).max(LIMITS.pathLength));

const time = z
  .string()
  // RFC 3339 also allows small letters, and a space for the T, which is how Python and `date` print a time.
  .overwrite((text) => text.toUpperCase().replace(' ', 'T'))
  .check(
    z.iso.datetime({ offset: true, error: 'Give an RFC 3339 time with its offset, such as 2027-01-31T03:00:00+08:00' }),
  );

/** Counts before it looks at any item, because a complaint about each of millions would use up the memory. */
const listOfAtMost = <List extends z.ZodArray>(max: number, message: string, list: List): z.ZodType<z.output<List>> =>
  z.preprocess((value, context) => {
    if (Array.isArray(value) && value.length > max) context.addIssue({ code: 'custom', message, continue: false });
    return value;
  }, list.max(max));

const env = z.record(z.string(), withoutNul(z.string().max(LIMITS.commandLength))).superRefine((variables, context) => {
  const names = Object.keys(variables);
  if (names.length > LIMITS.envVariables) return context.addIssue(`Give at most ${LIMITS.envVariables} variables`);
  for (const bad of names.filter((variable) => !/^[A-Za-z_]\w*$/.test(variable))) {
    const message = 'Name a variable with letters, digits and underscores, and no digit first';
    context.addIssue({ code: 'custom', path: [bad], message });
  }
});

const metadata = z
  .record(z.string(), z.unknown())
  .refine((value) => !isDeeperThan(LIMITS.metadataDepth, value), {
    error: `Nest metadata at most ${LIMITS.metadataDepth} levels deep`,
    abort: true,
  })
  .refine(
    (value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.metadataBytes,
    `Keep metadata within ${LIMITS.metadataBytes} bytes of JSON`,
  );

const place = {
  repo: gitName.describe('An absolute path or a git URL. Without it the job gets an empty scratch folder'),
  base: gitName.describe('Where the work starts. Default: the repository’s HEAD'),
  branch: gitName.describe('Where the work lands. Default: `sluice/<batch or job id>`'),
};

const budgets = {
  budget_usd: usd.describe('Never exceeded. It needs the model’s prices'),
  budget_tokens: tokenCount.describe('Never exceeded. Cache reads do not count'),
};

const prompt = z
  .string({ error: 'Give `prompt` as text that says what the agent should do' })
  .max(LIMITS.promptLength)
  .regex(/\S/, 'The prompt is empty. Say what the agent should do')
  // Cutting text to a length can leave half an emoji, and providers refuse a request that holds one.
  .overwrite((text) => text.toWellFormed());

/** The fields of any job, but for its own name. */
export const commonFieldsSchema = settingsSchema
  .extend({
    prompt,
    agent: name.describe('An agent profile. Default: `general-purpose`'),
    ...place,
    scope: scopeSchema,
    locks: listOfAtMost(LIMITS.locks, `Give at most ${LIMITS.locks} locks`, z.array(name)).describe(
      'Names of things that it needs alone, such as a test database',
    ),
    env: env.describe('Variables for the job’s commands'),
    setup: command.describe('A shell command that readies each new workspace'),
    setup_inputs: listOfAtMost(
      LIMITS.setupInputs,
      `Give at most ${LIMITS.setupInputs} files, folders or globs`,
      z.array(z.string().max(LIMITS.pathLength), {
        error: 'Give a list, such as ["package.json", "package-lock.json"]',
      }),
    ).describe('The files that `setup` depends on. It runs once per machine for each content of them'),
    verify: command.describe('A shell command that must pass before the work lands'),
    ...budgets,
    fallback: listOfAtMost(
      LIMITS.fallbacks,
      `Give at most ${LIMITS.fallbacks} fallbacks`,
      z.array(z.strictObject({ provider: name, model: name })),
    ).describe('Where to go on while the provider is parked or overloaded. Each must have the same `api`'),
    priority: z.int().min(-LIMITS.priority).max(LIMITS.priority).describe('Higher runs first. Default: 0'),
    run_at: time.describe('The job does not start before this time'),
    metadata: metadata.describe('Your own data, returned unchanged'),
  })
  .partial();

const key = name.optional().describe('Your name for the job, unique in its batch');
const stage = z
  .int()
  .min(-LIMITS.stage)
  .max(LIMITS.stage)
  .optional()
  .describe('It starts when all lower stages have succeeded or been skipped. Default: 0');

export const jobInputSchema = commonFieldsSchema.extend({ prompt, key });
export type JobInput = z.infer<typeof jobInputSchema>;

export const batchJobSchema = commonFieldsSchema.extend({
  key,
  stage,
  depends_on: listOfAtMost(LIMITS.jobsPerBatch, 'Use `stage` to wait for so many', z.array(name))
    .optional()
    .describe('The keys of jobs that must succeed first'),
});
/** A job as it is written in a batch, where any field may come from the defaults. */
export type JobFields = z.infer<typeof batchJobSchema>;

const glob = z.string().min(1).max(LIMITS.pathLength);
const globs = z.union([glob, z.array(glob).min(1).max(100)], { error: 'Give a glob, or a list of them' }).optional();

export const templateSchema = batchJobSchema
  .extend({ files: globs, directories: globs, packages: z.literal(true).optional() })
  .refine(
    ({ files, directories, packages }) => [files, directories, packages].filter(Boolean).length === 1,
    'Give exactly one of `files`, `directories` and `packages: true`',
  );
export type Template = z.infer<typeof templateSchema>;

const work = {
  jobs: listOfAtMost(
    LIMITS.jobsPerBatch,
    `Split the batch: it can hold at most ${LIMITS.jobsPerBatch} jobs`,
    z.array(batchJobSchema, { error: 'Give `jobs` as a list of jobs' }),
  ).optional(),
  for_each: z
    .union([
      templateSchema,
      listOfAtMost(LIMITS.templates, `Give at most ${LIMITS.templates} templates`, z.array(templateSchema)),
    ])
    .optional()
    .describe('A job for each file, folder or package at `base`, with `{{path}}`, `{{dir}}` and `{{stem}}` filled in'),
};

const hasWork = ({ jobs = [], for_each = [] }: { jobs?: unknown[]; for_each?: unknown }): boolean =>
  jobs.length + [for_each].flat().length > 0;
const NO_WORK = { path: ['jobs'], error: 'Give at least one job, in `jobs` or with `for_each`' };

export const moreWorkSchema = z.strictObject(work).refine(hasWork, NO_WORK);
export type Work = z.infer<typeof moreWorkSchema>;

const maxConcurrent = z.int().positive().describe('How many of its jobs may run at once, within the global cap');

export const batchSpecSchema = z
  .strictObject({
    name,
    ...place,
    ...budgets,
    run_at: time,
    defaults: commonFieldsSchema.extend({ stage }),
    final_verify: command.describe('A shell command that must pass on the merged branch'),
    max_concurrent: maxConcurrent,
    canary: z.int().positive().describe('Pause after this many jobs'),
  })
  .partial();
export type BatchSpec = z.infer<typeof batchSpecSchema>;

export const batchInputSchema = batchSpecSchema.extend(work).refine(hasWork, NO_WORK);
export type BatchInput = z.infer<typeof batchInputSchema>;

/** A job's fields once every default has been applied. They never change by themselves afterwards. */
export const jobSpecSchema = batchJobSchema.extend({
  ...settingsSchema.shape,
  prompt,
  agent: name,
  priority: z.int(),
  base_commit: z.string().optional().describe('The commit that `base` named at submission'),
  default_output_cap: z
    .literal(true)
    .optional()
    .describe('`max_output_tokens` is the default, which Sluice may lower to fit a window, a limit or a budget'),
});
export type JobSpec = z.infer<typeof jobSpecSchema>;

export const batchPatchSchema = z
  .strictObject({
    paused: z.boolean(),
    max_concurrent: maxConcurrent.nullable(),
    budget_usd: usd.nullable(),
    budget_tokens: tokenCount.nullable(),
  })
  .partial()
  .describe('Null removes a limit');
export type BatchPatch = z.infer<typeof batchPatchSchema>;
