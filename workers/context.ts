import type { SetupContext } from '../src/agents/setup.ts';
import type { Config } from '../src/config/config.ts';
import type { Redact } from '../src/config/secrets.ts';
import type { Gate } from '../src/gate/gate.ts';
import type { Gateway } from '../src/gate/gateway/gateway.ts';
import type { RelatedJobs } from '../src/store/jobs/related-jobs.ts';
import type { Syncs } from '../src/store/jobs/syncs.ts';
import type { ReverterContext } from '../src/workspace/reverter.ts';
import type { BranchChecker } from './branch-check/branch-checker.ts';

/** What all the attempts of one worker process share. */
export interface WorkerServices extends ReverterContext, SetupContext {
  config: Config;
  gate: Gate;
  gateway: Gateway;
  relatedJobs: RelatedJobs;
  syncs: Syncs;
  branchChecker: BranchChecker;
  redact: Redact;
  isDiskFull(): Promise<boolean>;
}
