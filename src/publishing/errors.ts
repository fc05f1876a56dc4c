/** A batch cannot be published as asked. The message gives the cause and the fix. */
export class PublishError extends Error {
  override readonly name = 'PublishError';
}

/** A forge refused a call, or could not be reached. */
export class ForgeError extends PublishError {
  /** Undefined if there was no response. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** For `catch`. GitLab and Gitea let an administrator delete a pull request. */
export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof ForgeError && error.status === 404) return undefined;
  throw error;
}
