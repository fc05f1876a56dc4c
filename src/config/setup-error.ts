/** A fault in the set-up that the user must mend. Its message names the cause and the mend, so it needs no stack. */
export class SetupError extends Error {
  override readonly name = 'SetupError';
}
