import { Children } from '../src/agents/children.ts';
import { LazyWorkspace } from '../src/agents/lazy-workspace.ts';
import { PromptContext } from '../src/agents/prompt-context.ts';
import type { RunnerContext } from '../src/agents/runner.ts';
import type { Stopwatch } from '../src/agents/stopwatch.ts';
import { escalated } from '../src/jobs/model-choice.ts';
import { fail } from '../src/jobs/outcome.ts';
import { routesOf } from '../src/jobs/routes.ts';
import type { Attempt } from '../src/store/jobs/attempts.ts';
import type { AttemptAbortController } from './abort-controller.ts';
import type { WorkerServices } from './context.ts';

/** Builds what the pipeline's steps are given for one attempt. The caller must close its `lazyWorkspace`. */
export function createRunnerContext(
  services: WorkerServices,
  attempt: Attempt,
  abortController: AttemptAbortController,
  stopwatch: Stopwatch,
): RunnerContext {
  const { config, gate, gateway, relatedJobs, jobs, redact, log } = services;
  const { id, fence, spec, journal, depth } = attempt;
  const signal = abortController.signal('commands');
  const promptContext = new PromptContext(spec, depth === 0 ? attempt.batchId : undefined, relatedJobs, {
    openWorkspace: () => lazyWorkspace.open().then(({ workspace, shell }) => ({ root: workspace.root, shell })),
    redact,
  });
  const lazyWorkspace: LazyWorkspace = new LazyWorkspace({
    ...services,
    spec,
    journal,
    promptContext,
    stopwatch,
    signal,
  });
  return {
    spec,
    baseSpec: attempt.baseSpec,
    isRework: attempt.alreadyLanded !== undefined,
    alreadyLanded: attempt.alreadyLanded,
    profile:
      config.agents.get(spec.agent) ??
      fail('runner_failed', `This worker has no agent "${spec.agent}". Add it to its sluice.toml.`),
    journal,
    save(checkpoint) {
      const { ignoredWrites } = lazyWorkspace;
      const saved = journal.pipeline.ignored_writes ?? [];
      const isSaved = saved.length === ignoredWrites.length && saved.every((path, i) => path === ignoredWrites[i]);
      const pipeline = isSaved ? checkpoint.pipeline : { ignored_writes: ignoredWrites, ...checkpoint.pipeline };
      return journal.save({ workedMs: abortController.workedMs, ...checkpoint, pipeline });
    },
    promptContext,
    promptContextOf: (other) => new PromptContext(other, undefined, relatedJobs),
    lazyWorkspace,
    stopwatch,
    children: new Children({ parent: attempt, config, relatedJobs, jobs, lazyWorkspace }),
    gate,
    gateway,
    caller: {
      id,
      fence,
      priority: spec.priority,
      routes: routesOf(spec),
      baselineRoute: spec.escalate?.length ? escalated(attempt.baseSpec, Infinity) : undefined,
      hasStarted: () => journal.turns > 0 || depth > 0,
      holdsWorkspace: () => lazyWorkspace.isOpen,
      stopSignal: abortController.signal('new_steps'),
      abortSignal: abortController.signal('model_calls'),
      timed: (step, isFree) => abortController.timed(step, isFree),
    },
    signal,
    redact,
    log,
  };
}
