/** A terminal sends Ctrl-C to every process in the group, and npm passes on its own copy. */
const ECHO_MS = 1000;

/**
 * Resolves when the process is asked to stop. A second Ctrl-C ends it at once, which loses no more than a crash would.
 * Listening starts with the call, so that a signal during start-up is not missed.
 */
export function stopRequested(): Promise<void> {
  let askedAt: number | undefined;
  return new Promise((resolve) => {
    const ask = (signal?: NodeJS.Signals): void => {
      if (signal === 'SIGINT' && askedAt !== undefined && Date.now() - askedAt > ECHO_MS) process.exit(130);
      askedAt ??= Date.now();
      resolve();
    };
    process.on('SIGINT', ask).on('SIGTERM', ask).on('SIGHUP', ask);
    // A supervised worker does not outlive its supervisor.
    process.on('disconnect', ask);
    if (process.connected === false) ask();
  });
}
