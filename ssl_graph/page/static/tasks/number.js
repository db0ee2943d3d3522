// The control for a number: a scale's steps are keys, and any number can be typed.
// one_class.js says what each name is for.

import { SKIP } from "../actions.js";
import { h } from "../dom.js";
import { isTyped } from "../picker.js";
import { button, doubted, givenBy, kbd, note } from "../view-parts.js";

export {
  changedLabel,
  handlers,
  inWords,
  isRejecting,
  isTicked,
  press,
  reviewButtons,
  take,
  takeByKey,
  takesSeveralNames,
  waysToSort,
} from "./one_class.js";

export const words = {
  noun: "number",
  heading: "Number",
  figure: "Mean absolute error",
  neededForModel: "two rows have different numbers",
  typed: "number",
  typing: "Type a number",
  why: {
    typical: "This is a typical row. Give it a number.",
    random: "This row was drawn at random to measure the error, so it has no suggestion.",
  },
  screens: { classes: "Question", shares: "Means", themes: "", voters: "" },
  digitDoes: "answer",
  markedHint: ["Enter", "save the typed number"],
  correcting: "Correct to a number",
};

export const mainClass = () => undefined;
export const classesAfter = () => [];

/** No step is marked, since the Enter that ends a typed number might reach the next row. */
export function markSuggestion() {}

/** @param {Row["predicted"]} predicted */
const withInterval = ({ label, low, high }) => `${label} (90% interval ${low} to ${high})`;

/** @param {State} s */
export function answerButtons(s) {
  const { id, predicted } = s.question;
  const typed = s.picker.typed.trim();
  return [
    isTyped(s) &&
      button(
        { type: "choose", id, choice: { name: typed } },
        { id: "save", class: "primary" },
        h("span", { class: "whole" }, `Save “${typed}”`),
        kbd("Enter"),
      ),
    predicted &&
      h("p", { id: "expected", class: "muted" }, `The model expects ${withInterval(predicted)}.`),
  ];
}

/** On a scale, confirming a prediction saves the nearest step.
 * @param {State} s @param {Row} row */
export function shownLabel(s, { label, predicted }) {
  if (label && label !== SKIP) return label;
  if (!predicted) return undefined;
  const number = Number(predicted.label);
  return `${s.server.choices.length ? Math.round(number) : number}`;
}

/** @param {State} s @param {Row} row */
export function verdict(s, row) {
  const label = shownLabel(s, row);
  let remark = givenBy(s, row);
  if (label !== row.label) {
    const { low, high } = row.predicted ?? {};
    remark = [row.predicted && `(${low} to ${high})`, row.label && "skipped"]
      .filter(Boolean)
      .join(", ");
  } else if (row.likelier) return doubted(row, label);
  else if (Object.keys(row.opinions).length > 1) remark = Object.values(row.opinions).join(", ");
  return h("p", { class: "verdict" }, label, " ", h("span", {}, remark));
}

/** @param {Assessment} assessment */
export const trust = ({ words }) =>
  ["R²", "Kappa"].filter((word) => words[word]).map((word) => note(`${word} ${words[word]}.`));
