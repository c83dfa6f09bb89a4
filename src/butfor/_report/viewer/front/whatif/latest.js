// Requests that follow a moving value, without piling up on the server.

/** Milliseconds. A request that has taken longer is given up when a newer one is wanted. */
const PATIENCE = 1000;

/**
 * A function that asks for a run of `work`. Calls during a run make one more, after it.
 * @param {(signal: AbortSignal, isLatest: () => boolean) => Promise<void>} work
 * @param {AbortSignal} leaving
 */
export function latest(work, leaving) {
  let [wanted, since, isRunning] = [0, 0, false];
  let giveUp = new AbortController();
  return async () => {
    wanted += 1;
    if (isRunning) {
      const mine = giveUp;
      setTimeout(() => mine.abort(), since + PATIENCE - performance.now());
      return;
    }
    isRunning = true;
    try {
      for (let done = 0; done < wanted && !leaving.aborted; ) {
        [done, since, giveUp] = [wanted, performance.now(), new AbortController()];
        await work(AbortSignal.any([leaving, giveUp.signal]), () => done === wanted);
      }
    } finally {
      isRunning = false;
    }
  };
}
