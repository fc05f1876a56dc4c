import type { Flag } from '../jobs/flags.ts';
import { type ChangedFile, type Details, scanChange } from './change.ts';
import { findChangedChecks, mayConfigureChecks } from './checks.ts';
import { languageOf } from './languages.ts';
import { findAddedSuppressions } from './suppressions.ts';
import { findWeakenedTests } from './tests/weakened.ts';

export type { ChangedFile };

/** Other people's code and generated code, whose tests and settings are not the project's. */
const THIRD_PARTY = /(?:^|\/)(?:node_modules|vendor|third_party)\/|\.min\.js$/;

/** Whether `findFlags` needs this file's text. The caller gives '' for a side that exists but was not read. */
export function needsText(path: string): boolean {
  return !THIRD_PARTY.test(path) && (languageOf(path) !== undefined || mayConfigureChecks(path));
}

/**
 * Finds what a person should look at in a change, with at most one flag of a kind for a path. Give it all the files
 * of the change at once, because code that left one file may have moved to another.
 */
export function findFlags(files: ChangedFile[]): Flag[] {
  const relevant = files.filter(({ path }) => needsText(path));
  const sources = relevant.flatMap((file) => scanChange(file) ?? []);
  return [
    ...flagsOf('tests_weakened', findWeakenedTests(sources)),
    ...flagsOf('checks_changed', findChangedChecks(relevant)),
    ...flagsOf('suppressions_added', findAddedSuppressions(sources)),
    ...flagsOf('not_examined', findUnread(relevant)),
  ];
}

const findUnread = (files: ChangedFile[]): Details =>
  new Map(
    files.flatMap(({ path, unreadReason }) =>
      unreadReason ? [[path, `${unreadReason}, so this file was not searched for other flags`]] : [],
    ),
  );

const flagsOf = (kind: Flag['kind'], details: Details): Flag[] =>
  Array.from(details, ([path, detail]) => ({ kind, path, detail }));
