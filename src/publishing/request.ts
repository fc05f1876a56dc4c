import type { Batch } from '../jobs/job.ts';
import { PROJECT_PATH, type PublishRequest } from '../jobs/publication.ts';
import { ValidationError } from '../jobs/validation.ts';
import type { Remote } from '../workspace/git/remote.ts';
import type { PublishingContext } from './context.ts';
import { findDestination, projectOf } from './destination.ts';
import { type Forge, findForge } from './forges/forges.ts';
import { type ResultTarget, resultTargetOf } from './jobs.ts';

export interface Project {
  forge: Forge;
  /** Such as `acme/shop`. */
  path: string;
}

/** A request to publish a batch, with what its names stand for. */
export interface ResolvedRequest {
  batch: Batch;
  request: PublishRequest;
  target: ResultTarget;
  destination: Remote;
  /** Undefined if only branches are made. */
  project: Project | undefined;
}

/** Throws `ValidationError` if a name stands for nothing, and `PublishError` if the batch has no branch. */
export async function resolveRequest(
  { config, store, env }: PublishingContext,
  batch: Batch,
  request: PublishRequest,
): Promise<ResolvedRequest> {
  const forge = request.forge === undefined ? undefined : findForge(config, env, request.forge);
  const target = await resultTargetOf(store.jobs, batch);
  const destination = await findDestination(target.repo, request.remote, env);
  if (!forge) {
    const needsForge = (['project', 'draft'] as const).find((field) => request[field]);
    if (needsForge) throw invalid(needsForge, 'This applies only to pull requests. Give `forge` too, or leave it out');
    return { batch, request, target, destination, project: undefined };
  }

  const path = request.project ?? projectOf(destination) ?? '';
  if (!PROJECT_PATH.test(path))
    throw invalid('project', 'Give the project’s path, such as acme/shop, or a `remote` whose URL has it');
  return { batch, request, target, destination, project: { forge, path } };
}

const invalid = (field: keyof PublishRequest, detail: string) => new ValidationError([{ path: [field], detail }]);
