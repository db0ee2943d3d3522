// Runs before the page's own scripts, and gives the test the page's clock.
//
// The page ignores a key that comes within 0.3 seconds of a new row. Here time stands still until
// the test lets it pass, so no test has to wait for that, and a busy machine stretches no gap.

(() => {
  const SEEING = 350; // ms, in which a person takes a new row in.
  const SHORT = 500; // ms. Longer timers, such as the poll's, are no part of an action.
  const realTimeout = window.setTimeout.bind(window);
  const realClear = window.clearTimeout.bind(window);
  const timers = new Map();
  let now = 0;
  let underWay = 0; // Requests, and the reading of their replies.

  performance.now = () => now;
  Object.defineProperty(Event.prototype, "timeStamp", { get: () => now });

  // A short timer fires by the real clock or by the test's, whichever is first.
  window.setTimeout = (action, ms, ...values) => {
    const fire = () => {
      window.clearTimeout(id);
      action(...values);
    };
    const id = realTimeout(fire, ms);
    if (ms <= SHORT) timers.set(id, { due: now + ms, fire });
    return id;
  };
  window.clearTimeout = (id) => {
    timers.delete(id);
    realClear(id);
  };

  for (const [owner, name] of [
    [window, "fetch"],
    [Response.prototype, "json"],
    [Response.prototype, "blob"],
  ]) {
    const original = owner[name];
    owner[name] = function (...values) {
      underWay++;
      return original.apply(this, values).finally(() => underWay--);
    };
  }

  async function untilReplied() {
    do await new Promise((resolve) => realTimeout(resolve, 2));
    while (underWay);
  }

  window.clock = {
    /** Resolves once the test has let so much time pass. */
    after: (ms) =>
      new Promise((resolve) => {
        const id = Symbol();
        const fire = () => {
          timers.delete(id);
          resolve();
        };
        timers.set(id, { due: now + ms, fire });
      }),
    /** The server replies to all that was sent, and then so much time passes. */
    async pass(ms) {
      await untilReplied();
      now += ms;
      for (const { due, fire } of timers.values()) if (due <= now) fire();
      await untilReplied();
    },
    /** Time passes until the page has nothing left to do, and what it shows has been seen. */
    async rest() {
      do await this.pass(SEEING);
      while (timers.size);
      now += SEEING;
    },
  };
})();
