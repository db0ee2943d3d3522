// Reviewing tags: one that is typed or rejected leaves the row's others as they are.

import { SKIP } from "../actions.js";
import { h } from "../dom.js";
import { listedClass } from "../filters.js";
import { described, targets } from "../review.js";
import { bare, button, doubtInWords, givenBy, kbd, percent } from "../view-parts.js";
import { denied, given, inWords, isOpen, joined, only } from "./tag-labels.js";

export const takesSeveralNames = true;

const isDoubted = (/** @type {State} */ s) => s.review.shown.only === "doubtful";

const givenTag = (/** @type {State} */ { review, server }) =>
  server.choices.find((name) => name === review.shown.given);

/** A tag's list is about that tag alone.
 * @param {State} s @param {Row} row */
export function shownLabel(s, row) {
  if (listedClass(s)) return only(listedClass(s));
  const label = row.label === SKIP ? "" : row.label;
  if (label && (isDoubted(s) || !row.likely.length)) return label;
  return row.likely.length ? joined(row.classes) : undefined;
}

/** @param {State} s @param {Choice} [choice] */
export function changedLabel(s, choice, isRejected = false) {
  const tag = choice ? choice.name : listedClass(s) || givenTag(s);
  return tag ? only(tag, !isRejected) : undefined;
}

/** @param {string[]} halves */
export const waysToSort = (halves) => [
  ...halves.map((half) => [half, only(half)]),
  ["Both", only(joined(halves))],
  ["Neither", only(joined(halves), false)],
];

/** @param {Happening} event */
export const isRejecting = ({ key, shift }, isWriting) =>
  (key === "Enter" && shift) || (key === "-" && !isWriting);

/** @param {State} s @param {Choice} [choice] */
export function reviewButtons(s, choice) {
  const title = `Save ${described(s, targets(s), choice, true)}`;
  return button(
    { type: "confirm", isRejected: true },
    { id: "reject", disabled: !s.review.rows.length, title },
    h("span", { class: "whole" }, changedLabel(s, choice) ? title : "Reject a tag"),
    kbd(choice ? "Shift+Enter" : "-"),
  );
}

/** @param {State} s @param {Row} row */
export function verdict(s, row) {
  const label = shownLabel(s, row);
  if (!label) return h("p", { class: "verdict" }, h("span", {}, row.label && "skipped"));
  const sure = new Map(row.likely).get(listedClass(s));
  const isGiven = row.label && row.label !== SKIP;
  const added = isGiven ? given(label).filter((tag) => !given(row.label).includes(tag)) : [];
  const whole = isGiven && isOpen(row.label) ? `partly ${givenBy(s, row)}` : givenBy(s, row);
  const guessed = added.length === given(label).length ? "" : `${added.join(", ")} `;
  const rejected = isGiven && isOpen(row.label) ? denied(row.label) : [];
  const source = added.length ? `${guessed}predicted` : isGiven ? whole : "predicted";
  const origin = rejected.length ? `${source}; rejected: ${rejected.join(", ")}` : source;
  const change = { type: "settle", id: row.id, choice: { name: row.likelier, isWhole: true } };
  return h(
    "p",
    { class: "verdict", dir: "auto" },
    bare(inWords(label)),
    " ",
    h("span", {}, sure ? percent(sure) : (isDoubted(s) && doubtInWords(row.doubt)) || origin),
    isDoubted(s) &&
      row.likelier &&
      button(change, {}, h("span", { class: "whole" }, `Save ${inWords(row.likelier)}`)),
  );
}
