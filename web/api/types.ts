// The API's types. Only types are re-exported, so no server code reaches the browser.

export type { ProblemBody } from '../../src/api/problem.ts';
export type { ReadableEntry } from '../../src/api/routes/conversation.ts';
export type { DeadLetterList } from '../../src/api/routes/dead-letters.ts';
export type { Overview } from '../../src/api/routes/overview.ts';
export type { Session, SignInCode } from '../../src/api/sign-in.ts';
export type { Page } from '../../src/client/client.ts';
export type { MessagePart } from '../../src/jobs/conversation.ts';
export type { HistoryPoint, RangeName, UsageHistory } from '../../src/jobs/history.ts';
export type { Batch, Job, JobError, SluiceEvent, Usage } from '../../src/jobs/job.ts';
export type { Activity, Report } from '../../src/jobs/report.ts';
export type { Retry } from '../../src/jobs/retry.ts';
export type { Schedule } from '../../src/jobs/schedule.ts';
export type { BatchPatch } from '../../src/jobs/submission.ts';
export type { Segment, TimelineRow, TimelineStatus } from '../../src/jobs/timeline.ts';
export type { LimitsView } from '../../src/reports/limits.ts';
