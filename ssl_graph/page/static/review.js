// The screen Review: many rows at once. Looking at a row does not select it.

import { byRow, effect, explain, hasSeen, save, tell, togglePlay } from "./actions.js";
import { isSteady, isTyped, mark, newChoice, type, typedChoice, withNew } from "./picker.js";
import { controlOf, hasClasses } from "./tasks/index.js";

export const emptyReview = () => ({
  ...{ list: "", query: "", isPhrase: false, like: "", load: 0, isLoading: false, from: "" },
  ...{ rows: [], total: 0, more: 0, at: 0, anchor: 0, selected: [], isOpen: false, detail: null },
});

/** Each list's name, title and count.
 * @param {State} s @returns {[string, string, number][]} */
export function lists({ server }) {
  const { doubtful = 0, strangers = 0, predicted = 0, skipped, disputes, answers } = server.lists;
  /** @type {[string, string, number][]} */
  const general = [
    ["predicted", "Predicted, least sure first", hasClasses({ server }) ? -1 : predicted],
    ["doubtful", "Doubtful labels", doubtful],
    ["strangers", "Strangers", strangers],
    ["skipped", "Skipped", skipped],
    ["none", "None of these", hasClasses({ server }) ? server.lists.none : -1],
    ["disputes", "Disputes", server.is_team ? disputes : -1],
    ["mine", "Your answers", server.is_team ? null : -1],
    ["answers", server.is_team ? "Everyone’s answers" : "Your answers", answers],
    ["all", "All rows", server.rows],
  ];
  return general
    .filter(([, , count]) => count !== -1)
    .concat(server.classes.map(({ name, predicted }) => [`class:${name}`, name, predicted]));
}

/** What confirming a row saves. A dispute has nothing to confirm.
 * @param {State} s @param {Row} row */
export const shownClass = (s, row) =>
  row.is_disputed ? undefined : controlOf(s).shownLabel(s, row);

/** What a row is saved with.
 * @param {State} s @param {Row} row @param {Choice} [choice] */
function labelFor(s, row, choice, isRejected = false) {
  if (choice?.isWhole) return choice.name.trim();
  return choice || isRejected
    ? controlOf(s).changedLabel(s, choice, isRejected)
    : shownClass(s, row);
}

/** The opened row, or else the selected ones, or else the one that is being looked at.
 * @param {State} s */
export function targets({ review: { rows, at, selected, isOpen } }) {
  if (isOpen || !selected.length) return rows.slice(at, at + 1);
  return rows.filter(({ id }) => selected.includes(id));
}

/** A search covers all rows, whichever list was open.
 * @param {State} s */
export function load(s, isMore = false, first = []) {
  const { review } = s;
  const query = review.query.trim();
  const from = query || review.like ? "all" : review.list;
  const [list, of = ""] = from.split(/:(.*)/s);
  const without = isMore ? review.rows.map(({ id }) => id) : [];
  const body = {
    list,
    of,
    without,
    first,
    like: review.like,
    [review.isPhrase ? "phrase" : "query"]: query,
  };
  [review.load, review.isLoading] = [review.load + 1, true];
  const event = {
    type: "listed",
    load: review.load,
    isMore,
    first,
    from,
    instance: s.server.instance,
  };
  effect(s, "get", { path: "rows", body, event });
}

/** @param {State} s */
export function open(s) {
  if (!lists(s).some(([name]) => name === s.review.list)) {
    const [first] = s.server.classes;
    const predicted = first ? `class:${first.name}` : "predicted";
    s.review.list = s.server.fitted ? predicted : "all";
  }
  load(s);
}

/** The rows that an undo or a refusal concerned come first, so that the next key reaches them.
 * @param {State} s @param {string[]} ids */
export const refresh = (s, ids) => load(s, false, ids.slice(0, 1000));

/** @param {State} s */
function show(s, about) {
  Object.assign(s.review, { query: "", like: "", isPhrase: false }, about);
  load(s);
}

/** @param {State} s */
function look(s, index, takesFocus = true) {
  const { review } = s;
  review.at = Math.max(0, Math.min(index, review.rows.length - 1));
  const row = review.rows[review.at];
  review.isOpen &&= Boolean(row);
  if (!row) return;
  if (takesFocus) effect(s, "focus", { id: review.isOpen ? "question" : `card-${review.at}` });
  effect(s, "get", { path: "row", query: { id: row.id }, event: { type: "detailed" } });
  if (review.isOpen) explain(s, row, controlOf(s).mainClass(shownClass(s, row)));
}

/** @param {State} s */
function select({ review }, isRange) {
  const { rows, at, anchor, selected } = review;
  const [first, last] = isRange ? [Math.min(anchor, at), Math.max(anchor, at)] : [at, at];
  const ids = rows.slice(first, last + 1).map(({ id }) => id);
  const isOff = !isRange && selected.includes(ids[0]);
  review.selected = isOff
    ? selected.filter((id) => id !== ids[0])
    : [...new Set([...selected, ...ids])];
  review.anchor = at;
}

/** Without a choice, what is typed counts, and without that each row keeps the class that it shows.
 * @param {State} s @param {Happening} event @param {Choice} [choice] */
function confirm(s, event, choice = isTyped(s) ? typedChoice(s) : undefined, rows = targets(s)) {
  if (!rows.length || !hasSeen(s, event)) return;
  if (s.review.isLoading) return tell(s, "That was ignored, since the list is still loading");
  if (event.isOutOfView && !s.review.selected.length && event.type !== "settle") {
    look(s, s.review.at);
    return tell(s, "That was ignored, since the row was out of view. Here it is");
  }
  const isRejecting = Boolean(event.isRejected || (s.picker.isRejecting && !choice?.isWhole));
  const labels = byRow(rows, (row) => labelFor(s, row, choice, isRejecting));
  if (Object.values(labels).includes(undefined)) {
    effect(s, "focus", { id: "typed" });
    if (isRejecting) return tell(s, `Type the ${controlOf(s).words.noun} that you want to reject`);
    return tell(s, `Type a ${controlOf(s).words.typed}, since there is none to confirm`);
  }
  const seen = { shown: byRow(rows, (row) => row.label), checks: byRow(rows, (row) => row.check) };
  const disputes = rows.filter((row) => row.is_disputed).map(({ id }) => id);
  const body = {
    labels,
    ...seen,
    disputes,
    confirmed: Boolean(choice?.isNew),
    instance: s.askedBy,
  };
  save(s, {
    path: "review",
    body,
    what: described(s, rows, choice, isRejecting) + withNew(s, choice?.isNew),
    isRejecting,
    typed: s.picker.typed,
  });
}

/** @param {State} s @param {Row[]} rows */
export function described(s, rows, choice = undefined, isRejected = false) {
  const names = [...new Set(rows.map((row) => labelFor(s, row, choice, isRejected)))];
  const which = rows.length === 1 ? rows[0].title : `${rows.length} rows`;
  if (names.includes(undefined) || !names.length) return which;
  if (names.length > 1) return `${which} as shown`;
  return `${which} ${controlOf(s).inWords(names[0])}`;
}

/** In a list of labels the rows stay. From the others they go, and the next ones move up.
 * @param {State} s @param {Record<string, string>} labels
 * @param {Server["disputes"]} disputes */
export function saved(s, labels, disputes = {}) {
  const { review } = s;
  const isDone = (/** @type {Row} */ row) => Object.hasOwn(labels, row.id);
  const count = review.rows.length;
  const before = review.rows.slice(0, review.at).filter(isDone).length;
  for (const row of review.rows.filter(isDone)) {
    [row.label, row.is_disputed] = [labels[row.id], Object.hasOwn(disputes, row.id)];
    if (row.is_disputed) row.opinions = disputes[row.id];
    row.classes = controlOf(s).classesAfter(row, row.label);
  }
  if (!["all", "answers", "mine"].includes(review.from)) {
    review.rows = review.rows.filter((row) => !isDone(row));
    [review.total, review.at] = [review.total - count + review.rows.length, review.at - before];
  }
  review.selected = review.selected.filter((id) => !Object.hasOwn(labels, id));
  [review.anchor, s.shownAt] = [review.at, s.now];
  look(s, review.at, !s.picker.typed);
  if (!review.rows.length) load(s);
}

/** Returns whether the key was taken.
 * @param {State} s @param {Happening} event */
export function press(s, event) {
  const { key, field } = event;
  const { review } = s;
  const isWriting = field === "typed" || s.picker.typed !== "";
  const columns = review.isOpen ? 1 : event.columns;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const command = !isWriting && COMMANDS[key];
  if (field === "search") {
    if (!["Enter", "Escape", "ArrowDown"].includes(key)) return false;
    s.shownAt = s.now;
    look(s, review.at);
  } else if (event.makesNew) {
    const choice = newChoice(s);
    if (choice) confirm(s, event, choice);
  } else if (controlOf(s).isRejecting(event, isWriting)) confirm(s, { ...event, isRejected: true });
  else if (key === "Enter") confirm(s, event);
  else if (key === "Escape") {
    if (isWriting) type(s, "");
    else if (review.isOpen) review.isOpen = false;
    else review.selected = [];
    look(s, review.at);
  } else if (isTyped(s) && (key === "ArrowDown" || key === "ArrowUp")) mark(s, Math.sign(step));
  else if (step && !s.picker.typed) look(s, review.at + step);
  else if (review.isOpen && (key === "PageDown" || key === "PageUp")) {
    effect(s, "scroll", { id: "question", pages: key === "PageUp" ? -1 : 1 });
  } else if (command) command(s, { ...event, id: review.rows[review.at]?.id });
  else {
    if (key.length === 1 || ["Dead", "Backspace"].includes(key))
      effect(s, "focus", { id: "typed" });
    return false;
  }
  return true;
}

const indexOf = (/** @type {State} */ s, id) => s.review.rows.findIndex((row) => row.id === id);

/** @param {State} s */
function stepList(s, step) {
  const names = lists(s).map(([name]) => name);
  show(s, { list: names.at((names.indexOf(s.review.list) + step) % names.length) });
}

/** @type {Handlers} */
export const handlers = {
  list: (s, { list }) => show(s, { list }),
  similar: (s, { id }) => id && show(s, { like: id }),
  search(s, { text }) {
    Object.assign(s.review, { query: text, like: "" });
    effect(s, "later", { ms: s.review.isPhrase ? 500 : 200, event: { type: "reload" } });
  },
  byMeaning: (s) => show(s, { query: s.review.query, isPhrase: !s.review.isPhrase }),
  reload: (s) => s.screen === "review" && load(s),
  more: (s) => s.review.isLoading || load(s, true),
  listed(s, { load, isMore, first, from, instance, value, error }) {
    const { review } = s;
    if (load !== review.load || s.screen !== "review") return;
    review.isLoading = false;
    if (!value) return tell(s, error ?? "The rows could not be loaded. Choose the list again");
    const at = isMore ? review.at : 0;
    if (!isMore) {
      const selected = first.length > 1 ? first : [];
      Object.assign(review, { rows: [], selected, anchor: 0, from });
      review.isOpen &&= first.length === 1;
      [s.askedBy, s.shownAt] = [instance, s.now];
      effect(s, "scroll", { id: "rows", pages: -1e4 });
    }
    const rows = [...review.rows, ...value.rows];
    Object.assign(review, { rows, more: value.more, total: rows.length + value.more });
    look(s, at, !isMore && !review.query && !s.picker.typed);
  },
  detailed(s, { value }) {
    if (value?.id === s.review.rows[s.review.at]?.id) s.review.detail = value;
  },
  look: (s, { id }) => look(s, indexOf(s, id)),
  select(s, { id, shift }) {
    look(s, indexOf(s, id));
    if (!s.review.isOpen) select(s, shift);
  },
  selectAll({ review }) {
    if (review.isOpen) return;
    review.selected =
      review.selected.length === review.rows.length ? [] : review.rows.map(({ id }) => id);
  },
  enlarge(s, { id, isOpen = !s.review.isOpen }) {
    s.review.isOpen = isOpen;
    look(s, indexOf(s, id));
  },
  confirm: (s, event) => confirm(s, event),
  /** Where a name can be given or rejected, a click on it does not yet say which. */
  takeOffer(s, event) {
    if (!isSteady(s)) return;
    const isSaid = !controlOf(s).takesSeveralNames || s.picker.prompt || event.choice.isNew;
    if (isSaid) confirm(s, event, event.choice);
    else type(s, event.choice.name);
  },
  settle(s, event) {
    if (!s.pending) look(s, indexOf(s, event.id));
    confirm(
      s,
      event,
      event.choice,
      s.review.rows.filter(({ id }) => id === event.id),
    );
  },
};

/** @type {Handlers} */
const COMMANDS = {
  " ": handlers.select,
  "*": handlers.selectAll,
  "+": handlers.enlarge,
  "=": handlers.similar,
  ".": (s) => togglePlay(s, s.review.rows[s.review.at]),
  "/": (s) => effect(s, "focus", { id: "search" }),
  "{": (s) => stepList(s, -1),
  "}": (s) => stepList(s, 1),
};
