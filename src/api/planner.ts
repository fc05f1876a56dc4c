import { setImmediate as breathe } from 'node:timers/promises';
import { DEFAULT_AGENT } from '../config/agents.ts';
import type { Config } from '../config/config.ts';
import { type Fault, MAX_FAULTS } from '../jobs/faults.ts';
import { newId } from '../jobs/ids.ts';
import { overlay, settingsSchema } from '../jobs/settings.ts';
import type { BatchInput, BatchSpec, JobInput, JobSpec } from '../jobs/submission.ts';
import type { Draft } from '../store/intake.ts';
import { BadTarget } from '../workspace/errors.ts';
import type { Target, Workspaces } from '../workspace/types.ts';
import { badRequest } from './problem.ts';
import { Vetting } from './vetting.ts';

type Fields = Partial<JobInput>;

/** Lets other requests be answered while a huge batch is planned. */
const JOBS_A_BREATH = 2000;

const agentSettings = settingsSchema.partial().strip();

/** Turns one submission into jobs with every default applied, or throws a 400 with all that is wrong with it. */
export class Planner {
  readonly #config: Config;
  readonly #workspaces: Workspaces;
  readonly #vetting: Vetting;
  readonly #hasDailyUsdBudget: boolean;
  readonly #targets = new Map<string, Promise<Target>>();
  readonly #agentLayers = new Map<string, Fields>();

  constructor(config: Config, workspaces: Workspaces, hasDailyUsdBudget: boolean) {
    this.#config = config;
    this.#workspaces = workspaces;
    this.#vetting = new Vetting(config);
    this.#hasDailyUsdBudget = hasDailyUsdBudget;
  }

  async job(input: JobInput): Promise<Draft> {
    const id = newId('job');
    const { spec, faults } = await this.#resolve(input, id, false);
    if (faults.length > 0) throw badRequest(faults);
    return { id, spec };
  }

  async batch({ jobs, ...batch }: BatchInput): Promise<{ id: string; spec: BatchSpec; drafts: Draft[] }> {
    const id = newId('batch');
    const { repo, base, branch, run_at, defaults = {} } = batch;
    const shared = { ...withoutGaps({ repo, base, branch, run_at }), ...defaults };
    const drafts: Draft[] = [];
    const keys = new Map<string, number>();
    // By place and text, so that a mistake which every job inherits is reported once, where it was made.
    const faults = new Map<string, Fault>();

    for (const [position, job] of jobs.entries()) {
      const env = shared.env && job.env && { env: { ...shared.env, ...job.env } };
      const resolved = await this.#resolve({ ...overlay(shared, job), ...env }, id, batch.budget_usd !== undefined);
      drafts.push({ id: newId('job'), spec: resolved.spec });

      const twin = job.key === undefined ? undefined : keys.get(job.key);
      if (twin !== undefined)
        resolved.faults.push({
          path: ['key'],
          detail: `/jobs/${twin} has the key "${job.key}" too. Give each job its own`,
        });
      else if (job.key !== undefined) keys.set(job.key, position);

      for (const { path, detail } of resolved.faults) {
        const field = String(path[0]);
        const source =
          field in job
            ? ['jobs', position]
            : field in defaults
              ? ['defaults']
              : field in batch
                ? []
                : ['jobs', position];
        const isOwn = field in job || field === 'prompt';
        const name = `${isOwn ? position : ''} ${field} ${detail}`;
        if (!faults.has(name)) faults.set(name, { path: [...source, ...path], detail });
      }
      if (faults.size >= MAX_FAULTS) break;
      if (position % JOBS_A_BREATH === JOBS_A_BREATH - 1) await breathe();
    }
    if (faults.size > 0) throw badRequest([...faults.values()]);

    const ownBranch = shared.branch ?? `sluice/${id}`;
    const isUsed = drafts.some(({ spec }) => spec.branch === ownBranch);
    return { id, spec: { ...batch, branch: isUsed ? ownBranch : undefined }, drafts };
  }

  async #resolve(input: Fields, ownerId: string, underUsdBudget: boolean): Promise<{ spec: JobSpec; faults: Fault[] }> {
    const agent = input.agent ?? DEFAULT_AGENT;
    const fields = { priority: 0, ...overlay(this.#layerOf(agent), withoutGaps(input)), agent };
    const faults = this.#vetting.faultsOf(fields, underUsdBudget || this.#hasDailyUsdBudget);

    const { repo, base, branch } = fields;
    if (repo === undefined) {
      for (const field of ['base', 'branch'] as const) {
        if (fields[field] !== undefined)
          faults.push({
            path: [field],
            detail: `\`${field}\` means nothing without a \`repo\`. Give one, or leave it out`,
          });
      }
      return { spec: fields as JobSpec, faults };
    }
    try {
      return {
        spec: { ...fields, ...(await this.#target({ repo, base, branch: branch ?? `sluice/${ownerId}` })) } as JobSpec,
        faults,
      };
    } catch (error) {
      if (!(error instanceof BadTarget)) throw error;
      return { spec: fields as JobSpec, faults: [...faults, { path: [error.field], detail: error.message }] };
    }
  }

  /** The configured defaults, under the agent's own. */
  #layerOf(agent: string): Fields {
    const { defaults, agents } = this.#config;
    const layer = this.#agentLayers.get(agent) ?? overlay(defaults, agentSettings.parse(agents.get(agent) ?? {}));
    this.#agentLayers.set(agent, layer);
    return layer;
  }

  #target(request: { repo: string; base?: string; branch: string }): Promise<Target> {
    const name = JSON.stringify(request);
    const target = this.#targets.get(name) ?? this.#workspaces.resolve(request);
    this.#targets.set(name, target);
    return target;
  }
}

const withoutGaps = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
