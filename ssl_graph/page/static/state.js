// The page's one state, and the one function that changes it.

import { effect, hasSeen, isLongAgo, save, tell, togglePlay } from "./actions.js";
import * as answer from "./answer.js";
import * as editing from "./editing.js";
import * as filters from "./filters.js";
import * as picker from "./picker.js";
import * as review from "./review.js";
import { CONTROLS, controlOf } from "./tasks/index.js";
import * as shares from "./view-shares.js";
import * as themes from "./view-themes.js";
import * as voters from "./voters.js";

export const SCREENS = {
  answer: { title: "Answer", open: answer.open, press: answer.press },
  review: { title: "Review", open: review.open, press: review.press },
  themes: { title: "Themes", open: themes.open, press: editing.press },
  classes: { title: "Classes", open: () => {}, press: editing.press },
  shares: { title: "Shares", open: shares.open, press: editing.press },
  voters: { title: "Voters", open: voters.open, press: editing.press },
  team: { title: "Team", open: editing.loadTeam, press: editing.press },
};

/** The name and the title of each screen that the task has.
 * @param {State} s @returns {[string, string][]} */
export const screensOf = (s) =>
  Object.entries(SCREENS)
    .map(
      ([name, { title }]) =>
        /** @type {[string, string]} */ ([name, controlOf(s).words.screens[name] ?? title]),
    )
    .filter(([, title]) => title);

/** @returns {State} */
export const initial = () => ({
  ...{ now: 0, screen: "answer", server: null, loading: null, trouble: /** @type {""} */ ("") },
  ...{ pending: null, waiting: [], said: "", alert: "", dialog: null, shownAt: 0, reversedAt: 0 },
  ...{
    question: null,
    askedBy: "",
    held: null,
    ticked: [],
    ticksOf: new Map(),
    hasNewKeys: false,
    telling: null,
    team: null,
    voters: null,
    shares: null,
    themes: null,
    themeCount: 0,
    places: new Map(),
    strays: new Set(),
    splitting: null,
    rule: voters.emptyRule(),
    drafts: {},
  },
  ...{ picker: picker.emptyPicker(), review: review.emptyReview(), broken: {}, downloading: [] },
  player: { id: "", isPlaying: false, share: 0 },
  effects: [],
});

/** @param {State} state @param {Happening} event @returns {State} */
export function update(state, event) {
  const s = structuredClone({ ...state, now: event.now, effects: [] });
  HANDLERS[event.type](s, event);
  if (s.player.id && !playable(s).some((row) => row?.id === s.player.id)) {
    s.player = initial().player;
    effect(s, "pause");
  }
  if (hashOf(s) !== hashOf(state) || event.type === "go")
    effect(s, "locate", { hash: hashOf(s), isStep: isStep(state, s, event) });
  return s;
}

/** The rows whose clips can be played.
 * @param {State} s @returns {Row[]} */
function playable({ screen, question, review, themes, rule }) {
  const byScreen = {
    answer: [question],
    review: [review.rows[review.at], ...(review.detail?.neighbors ?? [])],
    themes: themes?.themes.flatMap(({ typical }) => typical),
    voters: rule.found?.rows,
  };
  return byScreen[screen] ?? [];
}

/** So that Back and a reload find the same rows again.
 * @param {State} s */
function hashOf({ screen, review, themeCount }) {
  if (screen === "review" && review.filters) return filters.addressOf(review.filters);
  return screen === "themes" && themeCount ? `#themes?count=${themeCount}` : `#${screen}`;
}

/** Whether Back should return to the state `before`. A search is one step, and not one a letter.
 * @param {State} before @param {State} s @param {Happening} event */
function isStep(before, s, { type, key }) {
  if (type === "typeFilter") return !before.review.filters[key];
  return type !== "go" && Boolean(before.server) && hashOf(s) !== hashOf(before);
}

/** @param {State} s @param {Server} server */
function follow(s, server) {
  const old = s.server;
  if (old?.instance === server.instance && server.version < old.version) return;
  [s.server, s.loading] = [server, null];
  const names = (/** @type {Server} */ each) =>
    JSON.stringify(each.classes.map(({ name }) => name));
  if (!old) {
    effect(s, "name", { title: `${server.name} · ssl-graph` });
    SCREENS[s.screen].open(s);
  } else if (s.screen === "answer" && !s.question && server.question) answer.open(s);
  else if (names(old) !== names(server)) {
    s.shownAt = s.now; // The keys may have other meanings now.
    if (server.classes.length < old.classes.length) editing.forgetPlaces(s);
    s.hasNewKeys ||= old.classes.some(({ name }, i) => name !== server.classes[i]?.name);
    answer.untickLost(s);
    if (s.screen === "answer") answer.markSuggestion(s);
    if (picker.isTyped(s) && !s.pending) picker.type(s, s.picker.typed);
  }
  if (old && s.screen === "team" && old.version !== server.version) editing.loadTeam(s);
  const isNews = old && (old.version !== server.version || old.learning !== server.learning);
  if (isNews && ["voters", "shares", "themes"].includes(s.screen)) SCREENS[s.screen].open(s);
}

/** @param {State} s @param {"undo" | "redo"} path */
function reverse(s, path) {
  const step = s.server[path];
  if (step) save(s, { path, body: { change: step.change }, what: step.what });
}

/** @param {State} s @param {Change} change @param {Server} server */
function succeed(s, { path, body, what, typed, draft, drafted }, server) {
  if (path === "answer") s.ticked = [];
  follow(s, server);
  const outcome = { undo: "Undone", redo: "Redone" }[path] ?? "Saved";
  s.said = `${server.changed_nothing ? `Not ${outcome.toLowerCase()}` : outcome}: ${what}`;
  if (server.note) tell(s, server.note);
  if (s.drafts[draft] === drafted) delete s.drafts[draft];
  if (path === "rule" && body[s.rule.how] === s.rule.text) s.rule.text = "";
  // What was typed while it was being saved is meant for the next row.
  if (typed !== undefined && s.picker.typed.startsWith(typed))
    picker.type(s, s.picker.typed.slice(typed.length));
  if (path === "undo" || path === "redo") s.reversedAt = s.now;
  if (path === "split") {
    s.splitting = null;
    const given = server.splits.at(-1)?.name;
    if (given) HANDLERS.go(s, { type: "go", hash: filters.addressOf({ given }) });
  } else if (s.screen !== "review") SCREENS[s.screen].open(s);
  else if (path === "review")
    review.saved(s, server.labels ?? /** @type {Record<string, string>} */ (body.labels), server);
  else review.refresh(s, Object.keys(server.labels ?? {}));
}

/** @param {State} s @param {Change} change */
function fail(s, change, status, error) {
  s.said = `Not saved: ${change.what}`;
  s.waiting = s.waiting.filter((each) => typeof each === "object");
  // A question would take the keys that are meant for the next name.
  const isTypingOn = editing.restore(s, change);
  if (status === 422 && change.path === "class" && !isTypingOn) {
    editing.ask(s, error, change.body.old ? "Merge" : "Add", change);
  } else if (status === 422 && change.path === "revert") {
    s.said = "";
    editing.ask(s, error, "Take back", change);
  } else if (status === 422 && change.typed && change.typed === s.picker.typed) {
    picker.askWhichIsMeant(s, error, change.isRejecting);
  } else {
    tell(s, error);
    if (change.body.old) delete s.drafts[change.draft];
    if (status === 409 || (status === 422 && !isTypingOn))
      effect(s, "get", { path: "state", event: { type: "caughtUp" } });
  }
}

/** Returns whether the key was taken.
 * @param {State} s @param {Happening} event */
function press(s, event) {
  const { key, command, field } = event;
  if (!s.server || s.loading) return false;
  if (event.pressesControl) return event.isRepeat;
  if (s.dialog || s.splitting) {
    if (key === "Escape") HANDLERS.decline(s, event);
    return false;
  }
  const isUnsent = s.picker.typed !== "" && s.picker.typed !== s.pending?.typed;
  const isWriting = isUnsent || (field !== "" && field !== "typed");
  const isArrow = !command && key === "ArrowLeft" && s.screen === "answer";
  const letter = command ? key.toLowerCase() : "";
  if (!isWriting && (isArrow || letter === "z" || letter === "y")) {
    HANDLERS.reverse(s, { ...event, path: letter === "y" || event.shift ? "redo" : "undo" });
    return true;
  }
  const makesNew = command && key === "Enter" && ["answer", "review"].includes(s.screen);
  if (makesNew)
    return !field.startsWith("filter-") && SCREENS[s.screen].press(s, { ...event, makesNew });
  if (command) return false;
  if (!isWriting && !field && (key === "[" || key === "]")) {
    const names = screensOf(s).map(([name]) => name);
    const screen = names.at((names.indexOf(s.screen) + (key === "]" ? 1 : -1)) % names.length);
    HANDLERS.go(s, { type: "go", hash: `#${screen}` });
    return true;
  }
  return SCREENS[s.screen].press(s, event);
}

/** @type {Handlers} */
const HANDLERS = {
  ...picker.handlers,
  ...answer.handlers,
  ...Object.assign({}, ...Object.values(CONTROLS).map((control) => control.handlers)),
  ...review.handlers,
  ...filters.handlers,
  ...themes.handlers,
  ...editing.handlers,
  ...voters.handlers,
  ...shares.handlers,
  key: (s, event) => press(s, event) && effect(s, "take"),
  /** A list is as it was left if the person `isReturning` to it, and otherwise starts anew. */
  go(s, { hash, isReturning }) {
    const [name, query] = hash.slice(1).split("?");
    answer.release(s);
    filters.remember(s);
    s.screen = Object.hasOwn(SCREENS, name) ? name : "answer";
    [s.picker, s.splitting] = [picker.emptyPicker(), null];
    const { load, offers, filters: last } = s.review;
    s.review = { ...review.emptyReview(), load: load + 1, offers, filters: last };
    if (s.screen === "review" && query !== undefined) {
      s.review.filters = filters.filtersIn(query);
      if (!isReturning) s.places.delete(filters.addressOf(s.review.filters));
    }
    if (s.screen === "themes" && (query || isReturning))
      s.themeCount = Number(new URLSearchParams(query).get("count"));
    effect(s, "focus", { id: "main" });
    if (s.server) SCREENS[s.screen].open(s);
  },
  polled(s, { status, value, error }) {
    s.trouble = status === 200 ? "" : status === 403 ? "refused" : "unreachable";
    if (status === 403) s.alert = error;
    if (value?.loading) s.loading = value.loading;
    else if (value) follow(s, value);
  },
  caughtUp(s, { value }) {
    if (!value?.instance || s.pending) return;
    follow(s, value);
    if (s.screen === "review")
      return review.refresh(
        s,
        review.targets(s).map(({ id }) => id),
      );
    picker.type(s, "");
    SCREENS[s.screen].open(s);
  },
  replied(s, { status, value, error }) {
    const change = s.pending;
    [s.pending, s.trouble] = [null, ""];
    if (status === 200) succeed(s, change, value);
    else fail(s, change, status, error);
    const next = s.waiting.shift();
    if (typeof next === "string") reverse(s, next);
    else if (next) save(s, next);
  },
  /** While an answer is being saved, it is that answer which is meant. */
  reverse(s, { path, isRepeat }) {
    const isReversing = [s.pending?.path, ...s.waiting].some(
      (each) => each === "undo" || each === "redo",
    );
    if (isRepeat) return;
    if (isReversing || !isLongAgo(s, s.reversedAt))
      return tell(s, "That was ignored, since it came before you could see the last undo");
    effect(s, "focus", { id: s.screen === "answer" ? "question" : "main" });
    if (s.held)
      [s.held, s.said, s.reversedAt] = [null, `Not saved: “${s.held.name}” was taken back`, s.now];
    else if (s.pending) s.waiting.push(path);
    else reverse(s, path);
  },
  agree(s, event) {
    if (!s.dialog || !hasSeen(s, event)) return;
    const { change } = s.dialog;
    s.dialog = null;
    save(s, { ...change, body: { ...change.body, confirmed: true } });
  },
  decline(s) {
    delete s.drafts[s.dialog?.change.draft];
    [s.dialog, s.splitting] = [null, null];
  },
  dismiss(s) {
    if (s.trouble !== "refused") s.alert = "";
  },
  play(s, { id, share, isSeeking, isInList }) {
    if (isInList) review.handlers.look(s, { type: "look", id });
    const row = playable(s).find((each) => each?.id === id);
    togglePlay(s, row, isSeeking ? share : undefined);
  },
  playing: (s, { isPlaying, share }) =>
    s.player.id && Object.assign(s.player, { isPlaying, share }),
  unshown(s, { id }) {
    if (id)
      effect(s, "get", { path: "media", query: { id, side: 32 }, event: { type: "excused", id } });
  },
  excused(s, { id, status, error }) {
    if (status) s.broken[id] = error ?? "This browser cannot show it";
  },
  askWords(s) {
    const { id, name } = s.telling;
    effect(s, "get", {
      path: "words",
      query: { id, of: name },
      event: { type: "worded", id, name },
    });
  },
  worded(s, { id, name, value }) {
    if (value && s.telling.id === id && s.telling.name === name) s.telling.spans = value.spans;
  },
  download(s, { path, file }) {
    s.downloading.push(path);
    effect(s, "download", { path, file });
  },
  downloaded(s, { path, status, error }) {
    s.downloading = s.downloading.filter((each) => each !== path);
    if (status !== 200) tell(s, error ?? "The download failed, since the server is not reachable");
  },
};
