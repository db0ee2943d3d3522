// The screen Review: many rows at once. Looking at a row does not select it.

import { byRow, effect, explain, hasSeen, save, tell, togglePlay } from "./actions.js";
import {
  addressOf,
  areOfOpenRows,
  handlers as filtering,
  isNaming,
  listedSplit,
  stepClass,
} from "./filters.js";
import { isSteady, isTyped, mark, newChoice, type, typedChoice, withNew } from "./picker.js";
import { controlOf } from "./tasks/index.js";

const MOST_KEPT = 1000; // rows, when a list is loaded again

/** @returns {State["review"]} */
export const emptyReview = () => ({
  ...{ filters: null, shown: {}, offers: { people: [], rules: [], columns: [] } },
  ...{ load: 0, isLoading: false, rows: [], total: 0, more: 0 },
  ...{ at: 0, anchor: 0, selected: [], seen: [], gone: [], isOpen: false, detail: null },
});

/** What confirming a row saves. A dispute has nothing to confirm, and neither has an unsorted row.
 * @param {State} s @param {Row} row */
export const shownClass = (s, row) =>
  row.is_disputed || row.split ? undefined : controlOf(s).shownLabel(s, row);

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

/** What an unsorted row can be saved as, each with its key and with a short title.
 * @param {State} s @param {string[]} halves @returns {(Choice & {title: string})[]} */
export const halfChoices = (s, halves) =>
  controlOf(s)
    .waysToSort(halves)
    .map(([title, name], i) => ({ title, name, key: `${i + 1}`, isWhole: true }));

/** @param {State} s @returns {Place} */
export function placeIn({ review: { rows, at, selected, seen, isOpen } }) {
  const ids = rows.map(({ id }) => id);
  return {
    ids,
    checks: byRow(rows, (row) => row.check),
    guests: [],
    looked: ids[at],
    selected,
    seen,
    isOpen,
  };
}

/** With a `place`, its rows come first and in its order, as they are now.
 * @param {State} s @param {{place?: Place, isMore?: boolean, keepsFocus?: boolean}} about */
export function load(s, about = {}) {
  const { review } = s;
  const without = about.isMore ? review.rows.map(({ id }) => id) : [];
  const body = { ...review.filters, without, first: about.place?.ids.slice(0, MOST_KEPT) };
  [review.load, review.isLoading] = [review.load + 1, true];
  const event = { type: "listed", count: review.load, instance: s.server.instance, about };
  effect(s, "get", { path: "rows", body, event });
  effect(s, "get", { path: "filters", event: { type: "offeredFilters" } });
}

/** @param {State} s */
export function open(s) {
  const { fitted, classes, splits } = s.server;
  const predicted = classes.length ? { predicted: classes[0].name } : { only: "unlabeled" };
  s.review.filters ??= splits.length ? { given: splits[0].name } : fitted ? predicted : {};
  load(s, { place: s.places.get(addressOf(s.review.filters)) });
}

/** The rows that an undo or a refusal concerned are shown here, so that the next key reaches them.
 * @param {State} s @param {string[]} ids */
export function refresh(s, ids) {
  const concerned = [...new Set([...s.review.gone.filter((id) => ids.includes(id)), ...ids])];
  const place = placeIn(s);
  place.ids.splice(
    s.review.at,
    0,
    ...concerned.filter((id) => !place.ids.includes(id)).slice(0, MOST_KEPT),
  );
  if (concerned.length) {
    [place.guests, place.looked] = [place.ids, concerned[0]];
    place.isOpen &&= concerned.length === 1;
  }
  if (concerned.length > 1 && !place.selected.length) place.selected = concerned;
  load(s, { place });
}

/** @param {State} s */
function look(s, index, takesFocus = true) {
  const { review } = s;
  review.at = Math.max(0, Math.min(index, review.rows.length - 1));
  const row = review.rows[review.at];
  review.isOpen &&= Boolean(row);
  if (takesFocus) s.picker.isOpen = false;
  surveySoon(s);
  if (!row) return;
  if (takesFocus) effect(s, "focus", { id: review.isOpen ? "question" : `card-${review.at}` });
  effect(s, "get", { path: "row", query: { id: row.id }, event: { type: "detailed" } });
  if (review.isOpen) explain(s, row, controlOf(s).mainClass(shownClass(s, row)));
}

/** A theme's rows are ticked once they have been in view for a moment.
 * @param {State} s */
function surveySoon(s) {
  if (isNaming(s)) effect(s, "later", { ms: 300, event: { type: "survey" } });
}

/** Of a theme, only rows that have been seen become labels.
 * @param {State} s @param {Row[]} rows */
const selectable = (s, rows) =>
  rows.map(({ id }) => id).filter((id) => !isNaming(s) || s.review.seen.includes(id));

/** @param {State} s */
function select(s, isRange) {
  const { review } = s;
  const { rows, at, anchor, selected } = review;
  if (!rows[at]) return;
  const isOff = !isRange && selected.includes(rows[at].id);
  const [first, last] = isRange ? [Math.min(anchor, at), Math.max(anchor, at)] : [at, at];
  review.seen = [...new Set([...review.seen, rows[at].id])];
  review.selected = isOff
    ? selected.filter((id) => id !== rows[at].id)
    : [...new Set([...selected, ...selectable(s, rows.slice(first, last + 1))])];
  review.anchor = at;
  if (isNaming(s)) s.strays[isOff ? "add" : "delete"](rows[at].check);
}

/** Why these rows cannot be saved as they are shown, or "".
 * @param {State} s @param {Row[]} rows */
export function obstacle(s, rows) {
  const { typed } = controlOf(s).words;
  const row = rows.find((each) => !shownClass(s, each));
  if (isNaming(s)) return `Type a ${typed} for these rows`;
  if (row?.split) return `${row.title} is unsorted. Choose one of its halves`;
  if (row?.is_disputed) return `${row.title} is disputed. Choose an opinion, or type a ${typed}`;
  return row ? `Type a ${typed}, since ${row.title} has none to confirm` : "";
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
  const problem = isRejecting
    ? Object.values(labels).includes(undefined) &&
      `Type the ${controlOf(s).words.noun} that you want to reject`
    : !choice && obstacle(s, rows);
  if (problem) {
    if (!listedSplit(s)) effect(s, "focus", { id: "typed" });
    return tell(s, problem);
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
  s.picker.isOpen = false;
  save(s, {
    path: "review",
    body,
    what: described(s, rows, choice, isRejecting) + withNew(s, choice?.isNew),
    isRejecting,
    typed: s.picker.typed,
  });
}

/** @param {Row[]} rows */
export const named = (rows) => (rows.length === 1 ? rows[0].title : `${rows.length} rows`);

/** @param {State} s @param {Row[]} rows */
export function described(s, rows, choice = undefined, isRejected = false) {
  const names = [...new Set(rows.map((row) => labelFor(s, row, choice, isRejected)))];
  const which = named(rows);
  if (names.includes(undefined) || !names.length) return which;
  if (names.length > 1) return `${which} as shown`;
  return `${which} ${controlOf(s).inWords(names[0])}`;
}

/** In a list of labels the rows stay. From the others they go, and the next ones move up.
 * @param {State} s @param {Record<string, string>} labels
 * @param {Server} reply */
export function saved(s, labels, { disputes = {}, split_of: splitOf = {} }) {
  const { review } = s;
  const isDone = (/** @type {Row} */ row) => Object.hasOwn(labels, row.id);
  const count = review.rows.length;
  const leave =
    areOfOpenRows(review.shown) ||
    review.rows.some((row) => row.split && row.split === review.shown.given);
  const before = review.rows
    .slice(0, review.at)
    .filter((row) => isDone(row) && !splitOf[row.id]).length;
  for (const row of review.rows.filter(isDone)) {
    [row.label, row.is_disputed] = [labels[row.id], Object.hasOwn(disputes, row.id)];
    row.split = splitOf[row.id];
    row.givers = [s.server.person || "(owner)"];
    if (row.is_disputed) row.opinions = disputes[row.id];
    row.classes = controlOf(s).classesAfter(row, row.label);
  }
  if (leave) {
    const goes = (/** @type {Row} */ row) => isDone(row) && !row.split;
    review.gone = review.rows.filter(goes).map(({ id }) => id);
    review.rows = review.rows.filter((row) => !goes(row));
    [review.total, review.at] = [review.total - count + review.rows.length, review.at - before];
  }
  review.selected = review.selected.filter((id) => !Object.hasOwn(labels, id));
  [review.anchor, s.shownAt] = [review.at, s.now];
  look(s, review.at, !s.picker.typed);
  if (!review.rows.length) load(s, { isMore: !review.isLoading });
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
  const halves = !isWriting && listedSplit(s)?.halves;
  const half = halves && halfChoices(s, halves).find((choice) => choice.key === key);
  if (field.startsWith("filter-")) {
    const isText = ["filter-words", "filter-meaning"].includes(field);
    if (!["Enter", "Escape", isText && "ArrowDown"].includes(key)) return false;
    s.shownAt = s.now;
    look(s, review.at);
  } else if (half) confirm(s, event, half);
  else if (event.makesNew) {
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

/** @type {Handlers} */
export const handlers = {
  reload: (s) => load(s),
  more: (s) => s.review.isLoading || load(s, { isMore: true }),
  retry: (s, { count, about }) => count === s.review.load && load(s, about),
  listed(s, { count, about, instance, value, error }) {
    const { review } = s;
    const { isMore, place, keepsFocus } = about;
    if (count !== review.load || s.screen !== "review") return;
    if (!value && !error)
      return effect(s, "later", { ms: 500, event: { type: "retry", count, about } });
    review.isLoading = false;
    if (error) tell(s, error);
    const { rows = [], more = 0 } = value ?? {};
    // After a restart, the ids may mean other rows.
    if (rows.some(({ id, check }) => (place?.checks[id] ?? check) !== check)) return load(s);
    if (isMore && instance !== s.askedBy) return load(s);
    if (isMore && !review.rows.length) s.shownAt = s.now;
    if (isMore) Object.assign(review, value && { rows: [...review.rows, ...rows], more });
    else {
      const kept = rows.filter((row) => !row.is_guest || place.guests.includes(row.id));
      const { selected = [], seen = [], isOpen = false, looked } = place ?? {};
      Object.assign(review, { rows: kept, more, seen, gone: [], isOpen, shown: review.filters });
      review.selected = selected.filter((id) => indexOf(s, id) >= 0);
      review.at = review.anchor = Math.max(0, indexOf(s, looked));
      [s.askedBy, s.shownAt] = [instance, s.now];
      if (!place) effect(s, "scroll", { id: "rows", pages: -1e4 });
    }
    review.total = review.rows.length + review.more;
    look(s, review.at, rows.length >= review.rows.length && !keepsFocus && !s.picker.typed);
  },
  scrolled: surveySoon,
  survey: (s) => effect(s, "survey"),
  /** These rows are in view. */
  saw(s, { ids }) {
    const { review } = s;
    const fresh = ids.filter((id) => !review.seen.includes(id));
    if (s.screen !== "review" || !isNaming(s) || !fresh.length) return;
    review.seen.push(...fresh);
    const ticked = review.rows.filter(
      ({ id, check }) => fresh.includes(id) && !s.strays.has(check),
    );
    review.selected = [...new Set([...review.selected, ...ticked.map(({ id }) => id)])];
    s.shownAt = s.now;
  },
  detailed(s, { value }) {
    if (value?.id === s.review.rows[s.review.at]?.id) s.review.detail = value;
  },
  look: (s, { id }) => look(s, indexOf(s, id)),
  select(s, { id, shift }) {
    look(s, indexOf(s, id));
    if (!s.review.isOpen) select(s, shift);
  },
  /** A dispute would keep the others from being confirmed. */
  selectAll(s) {
    const { review } = s;
    if (review.isOpen) return;
    const disputed =
      review.shown.only === "disputed" ? [] : review.rows.filter((row) => row.is_disputed);
    const ids = selectable(
      s,
      review.rows.filter((row) => !disputed.includes(row)),
    );
    const areSelected = ids.every((id) => review.selected.includes(id));
    review.selected = areSelected ? [] : ids;
    if (disputed.length && !areSelected)
      tell(
        s,
        `Left out as disputed: ${disputed
          .slice(0, 5)
          .map(({ title }) => title)
          .join(", ")}`,
      );
  },
  enlarge(s, { id, isOpen = !s.review.isOpen }) {
    s.review.isOpen = isOpen;
    look(s, indexOf(s, id));
  },
  confirm: (s, event) => confirm(s, event, event.choice),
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
  "=": (s, event) => filtering.similar(s, event),
  ".": (s) => togglePlay(s, s.review.rows[s.review.at]),
  "/": (s) => effect(s, "focus", { id: "filter-words" }),
  ":": (s) => effect(s, "focus", { id: "filter-only" }),
  "{": (s) => stepClass(s, -1),
  "}": (s) => stepClass(s, 1),
};
