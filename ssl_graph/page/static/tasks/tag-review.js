// Reviewing tags: one that is typed or rejected leaves the row's others as they are.

import { SKIP } from "../actions.js";
import { h } from "../dom.js";
import { described, targets } from "../review.js";
import { bare, button, doubtInWords, kbd, percent } from "../view-parts.js";
import { given, inWords, isOpen, joined, only } from "./tag-labels.js";

export const takesSeveralNames = true;

/** The tag whose list is open, if any.
 * @param {State} s */
const listedTag = ({ review }) => (review.from.startsWith("class:") ? review.from.slice(6) : "");

/** A tag's list is about that tag alone.
 * @param {State} s @param {Row} row */
export function shownLabel(s, row) {
  if (listedTag(s)) return only(listedTag(s));
  const label = row.label === SKIP ? "" : row.label;
  if (label && (s.review.from === "doubtful" || !row.likely.length)) return label;
  return row.likely.length ? joined(row.classes) : undefined;
}

/** @param {State} s @param {Choice} [choice] */
export function changedLabel(s, choice, isRejected = false) {
  const tag = choice ? choice.name : listedTag(s);
  return tag ? only(tag, !isRejected) : undefined;
}

/** @param {Happening} event */
export const isRejecting = ({ key, shift }, isWriting) =>
  (key === "Enter" && shift) || (key === "-" && !isWriting);

/** @param {State} s @param {Choice} [choice] */
export function reviewButtons(s, choice) {
  const title = `Save ${described(s, targets(s), choice, true)}`;
  return button(
    { type: "confirm", isRejected: true },
    { id: "reject", disabled: !s.review.rows.length, title },
    "Reject the tag",
    kbd(choice ? "Shift+Enter" : "-"),
  );
}

/** @param {State} s @param {Row} row */
export function verdict(s, row) {
  const label = shownLabel(s, row);
  if (!label) return h("p", { class: "verdict" }, h("span", {}, row.label && "skipped"));
  const sure = new Map(row.likely).get(s.review.from.slice(6));
  const isGiven = row.label && row.label !== SKIP;
  const added = isGiven ? given(label).filter((tag) => !given(row.label).includes(tag)) : [];
  const whole = isGiven && isOpen(row.label) ? "partly given" : "given";
  const origin = added.length ? `${added.join(", ")} predicted` : isGiven ? whole : "predicted";
  const change = { type: "settle", id: row.id, choice: { name: row.likelier, isWhole: true } };
  return h(
    "p",
    { class: "verdict", dir: "auto" },
    bare(inWords(label)),
    " ",
    h(
      "span",
      {},
      sure ? percent(sure) : (s.review.from === "doubtful" && doubtInWords(row.doubt)) || origin,
    ),
    s.review.from === "doubtful" &&
      row.likelier &&
      button(change, {}, h("span", { class: "whole" }, `Save ${inWords(row.likelier)}`)),
  );
}
