/** An error that the user must fix. Its message gives the cause and the fix, so it is printed without a stack trace. */
export class SetupError extends Error {
  override readonly name = 'SetupError';
}
