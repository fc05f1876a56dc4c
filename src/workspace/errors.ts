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
  override readonly name: string = 'GitError';
}

/** `[commits]` asks for a signature that git cannot make. */
export class SigningError extends GitError {
  override readonly name = 'SigningError';

  constructor(gitMessage: string) {
    super(
      'Cannot sign the commit, as `sign` in [commits] asks, so no commit was made. Check user.signingkey and gpg.format in ' +
        `the git config of the user who runs Sluice, and that the key needs no prompt. Git said: ${gitMessage.trim()}`,
    );
  }
}

/** What git, git-lfs, curl and ssh print when a repository cannot be reached. */
const OUTAGES = [
  // The path is missing. A server says the same, or answers 404.
  /does not appear to be a git repository|not a git repository|cannot change to '|the folder \/\S.* is gone/,
  /repository not exported|no such repository|repository '.*' not found|Repository not found/,
  // The host has no address, or takes no connection.
  /could not resolve (host|proxy)|unable to look up|no such host|name resolution/i,
  /unable to connect|(failed to|couldn't|could not) connect|connection refused|no route to host|is unreachable/i,
  // The connection breaks.
  /connection (was )?(reset|closed)|closed by remote host|broken pipe|empty reply|(recv|send) failure|transfer closed/i,
  /hung up|early EOF|unexpected (disconnect|EOF|eof)|: EOF|SSL_ERROR_SYSCALL|non-properly terminated/,
  /Could not read from remote repository/,
  // The server is silent.
  /(connection|operation) timed out|i\/o timeout|handshake timeout|Operation too slow/i,
  /(for-each-ref failed|Could not (fetch|upload) .*): timed out after|did not answer within/,
  // The server is failing or overloaded.
  /(returned error:|HTTP) (5\d\d|408|429)\b|Server error|Rate limit exceeded/,
];

/** What they print when a server denies a request, or cannot be trusted. That lasts until someone acts. */
const DENIALS = [
  // The credentials are missing or wrong.
  /Authentication failed|could not read (Username|Password)|Permission (to .* )?denied|authentication failures/i,
  // The account may not do this. Over ssh, each forge says so in its own words.
  /access to repository not granted|not allowed to (push|download|upload)|SAML SSO|account (is|has been) (suspended|blocked)/i,
  // The request is at fault, as when a push is too large. A 404, a 408 and a 429 are outages.
  /(returned error:|HTTP) 4(?!04|08|29)\d\d\b|pack exceeds maximum allowed size/,
  // The server cannot be trusted, or the operator's ssh is set up wrongly for it.
  /Host key verification failed|certificate (problem|verif)|dubious ownership|Unable to negotiate with|Bad (configuration option|owner or permissions)/i,
];

/** Git follows these errors, like some denials, with one of the messages of an outage. */
const OTHER_ERRORS =
  /not our ref|unadvertised object|\[remote rejected\]|(ssh|git-\w+-pack): (command )?not found|cannot run ssh|No space left/;

export const describesDenial = (message: string): boolean => DENIALS.some((denial) => denial.test(message));

/** Whether git's message says that a repository is away, so that the same command may work later. */
export const describesOutage = (message: string): boolean =>
  !describesDenial(message) && !OTHER_ERRORS.test(message) && OUTAGES.some((outage) => outage.test(message));

export const isUnreachable = (error: unknown): boolean =>
  error instanceof GitError && !(error instanceof SigningError) && describesOutage(error.message);
