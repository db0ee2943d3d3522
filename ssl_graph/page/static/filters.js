// Which rows Review shows. The filters are in the address, so that Back and a reload keep them.

import { effect } from "./actions.js";
import { load, placeIn } from "./review.js";

const KEYS = ["given", "predicted", "person", "only", "rule", "column", "value"];
KEYS.push("theme", "themes", "words", "meaning", "like");
const REMEMBERED = 20; // lists

/** @returns {Filters} */
const tidy = (filters) =>
  Object.fromEntries(KEYS.filter((key) => filters[key]).map((key) => [key, `${filters[key]}`]));

/** @param {Filters} filters */
export const addressOf = (filters) => `#review?${new URLSearchParams(tidy(filters))}`;
export const filtersIn = (query) => tidy(Object.fromEntries(new URLSearchParams(query)));

/** Whether a row stops passing them once it has a label.
 * @param {Filters} filters */
export const areOfOpenRows = ({ given, predicted, only }) =>
  Boolean(predicted && !given) ||
  ["unlabeled", "safe", "doubtful", "strangers", "disputed"].includes(only) ||
  given === "skip";

/** The class that the rows are listed as being predicted to have, if any.
 * @param {State} s */
export const listedClass = ({ review: { shown } }) => (shown.given ? "" : (shown.predicted ?? ""));

/** Whether the rows are a theme's that wait for a name.
 * @param {State} s */
export const isNaming = ({ review: { shown } }) =>
  Boolean(shown.theme) && shown.only === "unlabeled";

/** The split class whose rows are listed, if any.
 * @param {State} s */
export const listedSplit = ({ review, server }) =>
  server.splits.find(({ name }) => name === review.shown.given);

/** Keeps the place in the list that is being left.
 * @param {State} s */
export function remember(s) {
  if (s.screen !== "review" || !s.review.rows.length) return;
  const address = addressOf(s.review.shown);
  s.places.delete(address);
  s.places.set(address, placeIn(s));
  if (s.places.size > REMEMBERED) s.places.delete(s.places.keys().next().value);
}

/** @param {State} s */
function change(s, filters) {
  remember(s);
  s.review.filters = tidy(filters);
}

/** @param {State} s @param {Filters} filters */
export function show(s, filters, about = {}) {
  change(s, filters);
  load(s, about);
}

/** The next class, as the given one if the rows are filtered by that.
 * @param {State} s */
export function stepClass(s, step) {
  const { filters } = s.review;
  const key = filters.given || !s.server.fitted ? "given" : "predicted";
  const names = ["", ...s.server.classes.map(({ name }) => name)];
  const place = Math.max(0, names.indexOf(filters[key])) + step;
  const next = names.at(place % names.length) || (key === "given" && names.at(step));
  show(s, { ...filters, [key]: next });
}

/** @type {Handlers} */
export const handlers = {
  /** The focus stays, or the next arrow would go to the rows. */
  filter(s, { key, text }) {
    const value = key === "column" ? "" : s.review.filters.value;
    show(s, { ...s.review.filters, value, [key]: text }, { keepsFocus: true });
  },
  typeFilter(s, { key, text }) {
    change(s, { ...s.review.filters, [key]: text });
    [s.review.load, s.review.isLoading] = [s.review.load + 1, true];
    effect(s, "later", { ms: key === "meaning" ? 500 : 200, event: { type: "typedFilter" } });
  },
  typedFilter: (s) => s.screen === "review" && load(s, { keepsFocus: true }),
  refilter: (s, { filters }) => show(s, filters),
  similar: (s, { id }) => id && show(s, { like: id }),
  /** It opens among the rows that are like it, from where Back returns. */
  openNeighbor(s, { id }) {
    const place = {
      ids: [id],
      checks: {},
      guests: [],
      looked: id,
      selected: [],
      seen: [],
      isOpen: true,
    };
    show(s, { like: id }, { place });
  },
  offeredFilters: (s, { value }) => value && Object.assign(s.review, { offers: value }),
};
