/** A submission's `repo`, `base` or `branch` cannot be used. */
export class InvalidTarget extends Error {
  override readonly name = 'InvalidTarget';
  readonly field: 'repo' | 'base' | 'branch';

  constructor(field: InvalidTarget['field'], message: string) {
    super(message);
    this.field = field;
  }
}

export class SnapshotTooLarge extends Error {
  override readonly name = 'SnapshotTooLarge';

  constructor(limitBytes: number, largestFiles: string[] = []) {
    const hint = largestFiles.length > 0 ? ` The largest changed files: ${largestFiles.join(', ')}.` : '';
    super(
      `The job's changes and commits exceed the snapshot limit of ${limitBytes} bytes.${hint}` +
        ' Delete generated files or list them in .gitignore, or raise max_snapshot_megabytes.',
    );
  }
}

/** Git failed, ran out of time, or could not be started. */
export class GitError extends Error {
  override readonly name = 'GitError';
}
