// Typing a class. Only the server compares names: the page shows what it offers.
// An offer can be taken only once it is known to be for the text that stands in the field.

import { effect, isLongAgo, tell } from "./actions.js";
import { controlOf } from "./tasks/index.js";

export const KEY_OF_NEW = "Ctrl+Enter";

export const emptyPicker = () => ({
  ...{ typed: "", offeredFor: "", offeredAt: -Infinity, names: [], fresh: null, problem: null },
  ...{ prompt: "", marked: -1, isRejecting: false, isOpen: false },
});

export const isTyped = (/** @type {State} */ s) => s.picker.typed.trim() !== "";
export const isCurrent = (/** @type {State} */ s) => s.picker.offeredFor === s.picker.typed;

/** Existing classes come before a new one.
 * @param {State} s @returns {Choice[]} */
export function offers(s) {
  const { names, fresh, isRejecting } = s.picker;
  if (!isTyped(s))
    return [...s.server.choices, ...s.server.other_answers].map((name) => ({ name }));
  const added = fresh && isCurrent(s) && !isRejecting;
  const making = added ? [{ name: fresh, isNew: true, key: KEY_OF_NEW }] : [];
  return [...names.map((name) => ({ name })), ...making];
}

/** What is marked, or else the text as it stands, which the server takes only if it names a class.
 * @param {State} s @returns {Choice} */
export const typedChoice = (s) => offers(s)[s.picker.marked] ?? { name: s.picker.typed };

/** @param {State} s */
export function type(s, text) {
  const kept = text.trim() ? s.picker : emptyPicker();
  s.picker = { ...kept, typed: text, prompt: "", marked: -1, isRejecting: false };
  askForOffers(s);
}

/** @param {State} s */
function askForOffers(s) {
  const event = { type: "offered", text: s.picker.typed };
  if (isTyped(s)) effect(s, "get", { path: "names", query: { typed: event.text }, event });
}

/** @param {State} s */
function requireCurrent(s) {
  if (!isCurrent(s)) tell(s, "That was ignored, since the list had not caught up with your typing");
  return isCurrent(s);
}

/** The mark never reaches a new class. `count` is that of the choices while nothing is typed.
 * @param {State} s */
export function mark(s, step, count = 0) {
  if (isTyped(s) && !requireCurrent(s)) return;
  const places = isTyped(s) ? s.picker.names.length : count;
  if (!places) return;
  const from = s.picker.marked < 0 && step < 0 ? 0 : s.picker.marked;
  s.picker.marked = (from + step + places) % places;
  effect(s, "reveal", { id: `choice-${s.picker.marked}` });
}

/** The class that the key for a new one would make. Without one, it says why.
 * @param {State} s @returns {Choice | undefined} */
export function newChoice(s) {
  if (!isTyped(s) || !requireCurrent(s)) return undefined;
  const found = offers(s).find(({ isNew }) => isNew);
  if (!found) tell(s, s.picker.problem ?? "That was ignored, since the list offers nothing new");
  return found;
}

/** The end of the words for a change that makes a class.
 * @param {State} s */
export const withNew = (s, isNew) => (isNew ? `, with a new ${controlOf(s).words.noun}` : "");

/** Whether a clicked offer has stood in its place for long enough to have been aimed at.
 * @param {State} s */
export function isSteady(s) {
  const isOld = !isTyped(s) || isLongAgo(s, s.picker.offeredAt);
  if (!isOld) tell(s, "That was ignored, since the list had only just changed");
  return isOld;
}

/** The name is no class's, so a second, deliberate step must say what was meant.
 * @param {State} s */
export function askWhichIsMeant(s, prompt, isRejecting = false) {
  Object.assign(s.picker, { prompt, isRejecting });
  s.picker.marked = isCurrent(s) && s.picker.names.length ? 0 : -1;
  s.shownAt = s.now;
}

/** @param {State} s */
export function offer(s, text, value) {
  const { picker } = s;
  if (JSON.stringify(picker.names) !== JSON.stringify(value.names)) picker.offeredAt = s.now;
  const marked = picker.names[picker.marked];
  Object.assign(picker, { names: value.names, fresh: value.new, problem: value.problem });
  [picker.offeredFor, picker.marked] = [text, value.names.indexOf(marked)];
  if (picker.prompt && !marked) askWhichIsMeant(s, picker.prompt, picker.isRejecting);
}

/** @type {Handlers} */
export const handlers = {
  type: (s, { text }) => type(s, text),
  askForOffers,
  showOffers: (s) => Object.assign(s.picker, { isOpen: !s.picker.isOpen }),
  offered(s, { text, value }) {
    if (text !== s.picker.typed) return;
    if (value) offer(s, text, value);
    else effect(s, "later", { ms: 500, event: { type: "askForOffers" } });
  },
};
