/** One Ctrl-C can arrive twice: the terminal signals the whole process group, and npm forwards its own copy. */
const DUPLICATE_SIGINT_MS = 1000;

/**
 * Resolves when the process is asked to stop. A second Ctrl-C exits at once, which is as safe as a crash.
 * The listeners are added immediately, so that a signal during start-up is not missed.
 */
export function stopRequested(): Promise<void> {
  let requestedAt: number | undefined;
  return new Promise((resolve) => {
    const requestStop = (signal?: NodeJS.Signals): void => {
      if (signal === 'SIGINT' && requestedAt !== undefined && Date.now() - requestedAt > DUPLICATE_SIGINT_MS)
        process.exit(130);
      requestedAt ??= Date.now();
      resolve();
    };
    process.on('SIGINT', requestStop).on('SIGTERM', requestStop).on('SIGHUP', requestStop);
    // A supervised worker does not outlive its supervisor.
    process.on('disconnect', requestStop);
    if (process.connected === false) requestStop();
  });
}
