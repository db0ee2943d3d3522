// The control for one class a row: a choice is the answer, and is saved at once.

import { effect, SKIP } from "../actions.js";
import { choices, send } from "../answer.js";
import { h } from "../dom.js";
import { listedClass } from "../filters.js";
import { doubted, givenBy, link, note, number, percent } from "../view-parts.js";

/** A digit waits so long, in case it starts a name such as "2 petals". */
const HOLD = 250; // ms

export const words = {
  noun: "class",
  heading: "Class",
  figure: "Accuracy",
  neededForModel: "two classes have a label or a rule",
  typed: "name",
  typing: "Find or add a class",
  /** Why a row is asked about, where the usual words do not fit. */
  why: {},
  /** The titles of screens, where the usual ones do not fit. A screen without one is left out. */
  screens: {},
  digitDoes: "answer",
  markedHint: ["↓ Enter", "take the marked class"],
  correcting: "Correct to a class",
};

/** The end of a sentence that says what a row is saved with. */
export const inWords = (label) => `as “${label.trim()}”`;

/** The class whose telling words are marked in a row that has this label. */
export const mainClass = (label) => label;

/** The events that only this control sends.
 * @type {Handlers} */
export const handlers = {};

// The screen Answer

/** @param {State} s */
export function markSuggestion(s) {
  s.picker.marked = choices(s).findIndex(({ name }) => name === s.question.likely[0]?.[0]);
}

/** A choice has been clicked, or taken with Enter.
 * @param {State} s @param {Choice} choice */
export const take = (s, choice) => send(s, choice);

/** A choice's own key has been pressed.
 * @param {State} s @param {Choice} choice */
export function takeByKey(s, choice) {
  s.held = choice;
  effect(s, "later", { ms: HOLD, event: { type: "release" } });
}

/** Returns whether the control has a use of its own for the key. */
export const press = () => false;

/** Whether a choice shows as ticked, or null where choices have no box. */
export const isTicked = () => null;

/** What stands below the choices. */
export const answerButtons = () => null;

// The screen Review

/** What confirming a row saves: its label, or else its prediction.
 * @param {State} s @param {Row} row */
export function shownLabel(s, row) {
  if (row.label && row.label !== SKIP) return row.label;
  return (!row.is_guest && listedClass(s)) || row.likely[0]?.[0];
}

/** What a row is saved with, if there is a choice or a rejection.
 * @param {State} _ @param {Choice} choice */
export const changedLabel = (_, choice) => choice.name.trim();

/** Whether the key rejects, where Enter would confirm. */
export const isRejecting = () => false;

/** Whether a typed text that cannot be a class's name may still be a label. */
export const takesSeveralNames = false;

/** The classes that a row shows once it has this label. */
export const classesAfter = (_, label) => [label];

/** The title and the label of each way to sort a row of a split class.
 * @param {string[]} halves */
export const waysToSort = (halves) => halves.map((half) => [half, half]);

/** What stands beside the button that confirms. */
export const reviewButtons = () => null;

/** The line of a card that says what its label is, and where that comes from.
 * @param {State} s @param {Row} row */
export function verdict(s, row) {
  const name = shownLabel(s, row);
  let remark = givenBy(s, row);
  if (!name || name !== row.label) {
    const sure = new Map(row.likely).get(name);
    remark = [sure && percent(sure), row.label && "skipped"].filter(Boolean).join(", ");
  } else if (row.likelier && row.likelier !== name) return doubted(row, name);
  return h("p", { class: "verdict", dir: "auto" }, name, " ", h("span", {}, remark));
}

// The side panel

/** What follows the main figure.
 * @param {Assessment} assessment */
export function trust({ reliable, calibrated }) {
  if (reliable) {
    const level = `from a confidence of ${reliable.confidence.toFixed(2)} up`;
    return note(
      link({ only: "safe" }, `${number(reliable.rows)} predictions`),
      ` are safe to accept: ${level}, at least 95% are right.`,
    );
  }
  if (calibrated) return note("No predictions are yet shown to be 95% right.");
  return note("Confidence is not calibrated yet.");
}
