/** A submission names a repository, base or branch that work cannot start from or land on. */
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
      `The job's changes and commits take more than the ${limitBytes} bytes that a snapshot may hold.${hint}` +
        ' Delete generated files or list them in .gitignore, or raise the limit.',
    );
  }
}

/** Git failed, ran out of time, or could not be started. */
export class GitError extends Error {
  override readonly name = 'GitError';
}
