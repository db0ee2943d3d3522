// The loop: an event gives the next state, that is drawn, and its effects are carried out.

import { eventAt, patch } from "./dom.js";
import { address, request, unique } from "./server.js";
import { initial, update } from "./state.js";
import { view } from "./view.js";

const LONG = 3_600_000; // ms, for what may have to wait for a model.
// Enter and Space belong to these, where they have the focus. A panel that scrolls can take it too.
const CONTROLS = "button, a, summary, aside, aside *";
const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isOutOfView = () => {
  const card = document.querySelector(".card[aria-current=true]")?.getBoundingClientRect();
  const frame = byId("rows")?.getBoundingClientRect();
  return Boolean(card) && (card.bottom < frame.top + 30 || card.top > frame.bottom - 30);
};
/** The cards that can be read. One that is taller than most of its frame need not fit. */
const inView = () => {
  const frame = byId("rows")?.getBoundingClientRect();
  const cards = [...document.querySelectorAll("#rows .card")].filter((card) => {
    const { top, height } = card.getBoundingClientRect();
    const bottom = top + Math.min(0.8 * height, 0.6 * frame.height);
    return top >= frame.top - 0.2 * height && bottom <= frame.bottom;
  });
  return cards.map((card) => card.getAttribute("data-id"));
};
const player = new Audio();
const timers = new Map();
const events = [];
let state = initial();

/** Drawing can take the focus from a field, whose event then waits its turn. */
function dispatch(event, domEvent = undefined) {
  if (events.push(event) > 1) return;
  try {
    for (const next of events) {
      const { shownAt } = state;
      state = update(state, { now: performance.now(), ...next });
      patch(byId("page"), view(state));
      for (const effect of state.effects) EFFECTS[effect.type](effect, domEvent);
      // On a busy machine, neither drawing nor a key's wait in the queue is time to see a row.
      if (state.shownAt !== shownAt) state.shownAt = performance.now();
    }
  } finally {
    events.length = 0;
  }
}

const EFFECTS = {
  take: (_, domEvent) => domEvent?.preventDefault(),
  focus: ({ id }) => byId(id)?.focus({ preventScroll: ["question", "main"].includes(id) }),
  reveal: ({ id }) => byId(id)?.scrollIntoView({ block: "nearest" }),
  scroll: ({ id, pages }) => byId(id)?.scrollBy(0, 0.8 * pages * byId(id).clientHeight),
  // An entry with a state has been visited, so to arrive there is to return.
  locate: ({ hash, isStep }) => history[isStep ? "pushState" : "replaceState"]("visited", "", hash),
  survey: () => dispatch({ type: "saw", ids: inView() }),
  name: ({ title }) => Object.assign(document, { title }),
  copy: ({ text }) => navigator.clipboard?.writeText(text),
  later({ ms, event }) {
    clearTimeout(timers.get(event.type));
    timers.set(event.type, setTimeout(dispatch, ms, event));
  },
  async get({ path, query, body, event }) {
    dispatch({ ...event, ...(await request(path, { query, body, patience: 60_000 })) });
  },
  /** The server makes a change once, however often its request arrives. */
  async save({ path, body }) {
    const named = { ...body, request: unique() };
    for (let patience = 4000; ; patience *= 1.5) {
      const reply = await request(path, {
        body: named,
        patience: Math.round(Math.min(patience, LONG)),
      });
      if (reply.status) return dispatch({ type: "replied", ...reply });
      dispatch({ type: "polled", status: 0 });
      await sleep(500);
    }
  },
  async download({ path, file }) {
    const reply = await request(path, { patience: LONG });
    if (reply.value) {
      const href = URL.createObjectURL(reply.value);
      Object.assign(document.createElement("a"), { href, download: file }).click();
      setTimeout(URL.revokeObjectURL, 60_000, href);
    }
    dispatch({ type: "downloaded", path, status: reply.status, error: reply.error });
  },
  play({ id, isNew, share }) {
    if (isNew) player.src = address("media", { id });
    if (share !== undefined && player.duration) player.currentTime = share * player.duration;
    player.play().catch(() => {}); // A browser plays nothing before the first key or click.
  },
  pause: () => player.pause(),
};

for (const name of ["play", "pause", "timeupdate"]) {
  player.addEventListener(name, () => {
    const share = player.currentTime / player.duration || 0;
    dispatch({ type: "playing", isPlaying: !player.paused, share });
  });
}
player.addEventListener("error", () => dispatch({ type: "unshown", id: state.player.id }));

for (const name of ["click", "dblclick", "input", "focusout", "submit", "error", "scroll"]) {
  const send = (/** @type {MouseEvent & {target: HTMLInputElement}} */ domEvent) => {
    const { target, shiftKey, detail, offsetX } = domEvent;
    const event = eventAt(target, name);
    if (name === "submit") domEvent.preventDefault();
    const about = { text: target.value, shift: shiftKey, share: offsetX / target.clientWidth };
    const isRepeat = name === "click" && detail > 1;
    if (event)
      dispatch({
        ...about,
        isRepeat,
        now: domEvent.timeStamp,
        isOutOfView: isOutOfView(),
        isInList: Boolean(target.closest("#rows")),
        ...event,
      });
  };
  document.addEventListener(name, send, true);
}

// A click leaves no focus on a button or a link, or the next Enter would press it again.
addEventListener("mousedown", (event) => {
  if (!(/** @type {Element} */ (event.target).closest("button, a"))) return;
  event.preventDefault();
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  if (focused.id !== "typed" && !focused.closest("[role=alertdialog]")) focused.blur();
});

addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const { key, repeat, shiftKey, ctrlKey, metaKey, altKey } = event;
  const target = /** @type {HTMLElement} */ (event.target);
  const cards = byId("cards");
  const about = {
    key,
    now: event.timeStamp,
    isRepeat: repeat,
    isOutOfView: isOutOfView(),
    shift: shiftKey,
    command: (ctrlKey || metaKey || altKey) && !event.getModifierState("AltGraph"),
    field: target.matches("input, select") ? target.id : "",
    pressesControl: target.matches(CONTROLS) && (key === "Enter" || key === " "),
    columns: cards ? getComputedStyle(cards).gridTemplateColumns.split(" ").length : 1,
  };
  dispatch({ type: "key", ...about }, event);
});

addEventListener(
  "beforeunload",
  (event) => (state.pending || state.held) && event.preventDefault(),
);
const arrive = () =>
  dispatch({ type: "go", hash: location.hash, isReturning: Boolean(history.state) });
addEventListener("hashchange", arrive);
arrive();
for (;;) {
  dispatch({ type: "polled", ...(await request("state")) });
  await sleep(document.hidden ? 5000 : 700);
}
