// Notes what the screen showed at each key and click, by the browser's own account, and sets that
// beside each change that the page sends.

(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector)?.textContent ?? "";
  const ids = (selector) => all(selector).map((element) => element.dataset.id);
  const since = new Map(ids("[data-id]").map((id) => [id, -Infinity])); // These have been seen.
  const acts = [];
  Object.assign(window, { sent: [], offeredAsNew: [] });

  function noteRows() {
    const [shown, name] = [ids("[data-id]"), text(".caption .name")];
    if (name && name !== `Row ${ids("#question")}`) window.mixedUp = true;
    for (const id of [...since.keys()]) if (!shown.includes(id)) since.delete(id);
    for (const id of shown) if (!since.has(id)) since.set(id, performance.now());
  }
  const everything = { subtree: true, childList: true, attributes: true };
  new MutationObserver(noteRows).observe(document.body, everything);

  /** The words that said what this key or click would save. */
  function promise({ type, target, key, ctrlKey, shiftKey }) {
    const button = target.closest("button");
    if (button && (type === "click" || ["Enter", " "].includes(key)))
      return `${button.textContent} ${button.title}`;
    if (type === "click") return "";
    if (ctrlKey) return text("[aria-keyshortcuts='Control+Enter']");
    const reject = document.querySelector("#reject")?.title;
    if (key === "Enter" && shiftKey && reject) return reject;
    if (key === "Enter") {
      const chosen = text("#choices [aria-selected=true]") || all("#typed")[0]?.value;
      return text("#confirm") || text("#save") || chosen || "";
    }
    if (key === "-") return reject ?? text("#none");
    if (key === "ArrowRight") return text("#skip");
    return /^[0-9]$/.test(key) ? text(`[aria-keyshortcuts='${key}']`) : "";
  }

  function noteAct(event) {
    const aims = [ids("#question"), ids(".card.selected"), ids(".card[aria-current=true]")];
    const inCard = event.target.closest(".card :is(.verdict, .opinions) button")?.closest(".card");
    let rows = inCard ? [inCard.dataset.id] : (aims.find((each) => each.length) ?? []);
    if (all("#main.answer").length && performance.now() - since.get(rows[0]) < 290) rows = [];
    const words = promise(event);
    const verdict = (id) => text(`[data-id='${id}'] .verdict`) || text(".caption .verdict");
    const said = rows.map((id) => (words.includes("as shown") ? verdict(id) : words));
    acts.push({ time: performance.now(), said: Object.fromEntries(rows.map((id, i) => [id, said[i]])) });

    const named = /Add the \w+ “(.*)”/.exec(words)?.[1];
    if (named) window.offeredAsNew.push(named);
    if (event.key === "Enter" || /^(Add|Split)/.test(words))
      window.offeredAsNew.push(...all("#class-, #dialog input").map(({ value }) => value.trim()));
  }
  for (const name of ["keydown", "click"]) addEventListener(name, noteAct, true);

  const original = window.fetch;
  const requests = new Set();
  let count = 0;
  window.fetch = async (address, options) => {
    const body = /^api.(answer|review)/.test(address) && JSON.parse(options.body);
    const isFirstTry = body && !requests.has(body.request);
    const change = isFirstTry && { labels: body.labels ?? { [body.id]: body.label } };
    if (change) {
      requests.add(body.request);
      // A digit is held for a moment, and the next act may be what sends it.
      change.acts = body.id ? acts.filter(({ time }) => performance.now() - time < 1000) : acts.slice(-1);
    }
    const reply = await original(address, options);
    if (change && reply.ok) window.sent.push(change);
    if (/^api.(state|rows)/.test(address)) return reply;
    if (++count % 3 === 0) await clock.after(400);
    if (count % 17 === 0) throw new TypeError("lost");
    return reply;
  };
})();
