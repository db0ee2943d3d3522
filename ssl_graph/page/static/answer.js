// The screen Answer: one question at a time.

import {
  byRow,
  effect,
  explain,
  hasSeen,
  NO_CLASS,
  SKIP,
  save,
  tell,
  togglePlay,
} from "./actions.js";
import {
  isSteady,
  isTyped,
  mark,
  newChoice,
  offers,
  type,
  typedChoice,
  withNew,
} from "./picker.js";
import { controlOf } from "./tasks/index.js";

const DIGITS = [..."1234567890"];

/** No key is the first character of another choice's name.
 * @param {State} s */
export const isFree = (s, key) =>
  !s.server.choices.some((name) => name !== key && name.startsWith(key));

/** The key for “none of these”, if that is an answer and has one.
 * @param {State} s */
export const keyOfNone = (s) => s.server.other_answers.includes(NO_CLASS) && isFree(s, "-") && "-";

/** Up to ten classes keep their places. Among more, the likeliest come first.
 * @param {State} s @returns {Choice[]} */
export function choices(s) {
  if (isTyped(s)) return offers(s);
  const names = s.server.choices;
  const likely = s.question.likely.map(([name]) => name).filter((name) => names.includes(name));
  const areFew = names.length <= DIGITS.length;
  const ordered = areFew ? names : [...new Set([...likely, ...[...names].sort()])];
  const added = s.ticked.filter(({ name }) => !names.includes(name));
  const keyed = ordered.map((name, i) => {
    const byPlace = (areFew || i < likely.length) && !names.includes(DIGITS[i]) && DIGITS[i];
    const key = /^[-+]?[\d.,]+$/.test(name) ? DIGITS.includes(name) && name : byPlace;
    return { name, key: key && isFree(s, key) ? key : undefined };
  });
  return [...keyed, ...added];
}

/** Only the person's own actions lead here, so that no key lands on a row that has just come.
 * @param {State} s */
export function open(s) {
  const keyOfRow = () => `${s.question?.id} ${s.question?.check}`;
  if (s.ticked.length) s.ticksOf.set(keyOfRow(), s.ticked);
  [s.question, s.askedBy, s.shownAt] = [s.server.question, s.server.instance, s.now];
  [s.held, s.hasNewKeys] = [null, false];
  s.ticked = s.ticksOf.get(keyOfRow()) ?? [];
  s.ticksOf.delete(keyOfRow());
  if (!s.question) return;
  untickLost(s);
  if (!isTyped(s)) s.picker.marked = -1;
  effect(s, "focus", { id: s.picker.typed ? "typed" : "question" });
  effect(s, "scroll", { id: "question", pages: -1e4 });
  effect(s, "scroll", { id: "choices", pages: -1e4 });
  markSuggestion(s);
  if (s.player.id !== s.question.id) togglePlay(s, s.question);
  explain(s, s.question, s.question.likely[0]?.[0]);
}

/** A tick must not outlast its class, which a teammate may have taken back.
 * @param {State} s */
export function untickLost(s) {
  const exists = (/** @type {Choice} */ { name, isNew }) =>
    isNew || s.server.choices.includes(name);
  const lost = s.ticked.find((choice) => !exists(choice));
  if (lost) tell(s, `“${lost.name}” is no longer ticked, since it has been removed or renamed`);
  s.ticked = s.ticked.filter(exists);
}

/** @param {State} s */
export function markSuggestion(s) {
  if (s.question && !isTyped(s)) controlOf(s).markSuggestion(s);
}

/** @param {State} s @param {Choice} choice */
export function send(s, { name, isNew = false }) {
  const { id, title } = s.question;
  const checks = byRow([s.question], (row) => row.check);
  const body = { id, label: name, confirmed: isNew, checks, instance: s.askedBy };
  s.held = null;
  const what = `${title} ${controlOf(s).inWords(name)}${withNew(s, isNew)}`;
  save(s, { path: "answer", body, what, typed: s.picker.typed });
}

/** A held key is sent before anything else happens.
 * @param {State} s */
export const release = (s) => s.held && send(s, s.held);

/** @param {State} s @param {Happening} event @param {Choice} choice */
export function choose(s, event, choice) {
  release(s);
  if (!choice || !hasSeen(s, event)) return;
  if (choice.name === SKIP) send(s, choice);
  else controlOf(s).take(s, choice);
}

/** Returns whether the key was taken.
 * @param {State} s @param {Happening} event */
export function press(s, event) {
  if (!s.question) return false;
  const { key } = event;
  const isWriting = event.field === "typed" || s.picker.typed !== "";
  const keyed = [...choices(s), { name: NO_CLASS, key: keyOfNone(s) }].find((c) => c.key === key);
  if (key.length === 1 && s.held) {
    if (key === s.held.key) return true;
    type(s, s.held.key);
    s.held = null;
    effect(s, "focus", { id: "typed" });
    return false;
  }
  if (event.makesNew) choose(s, event, newChoice(s));
  else if (controlOf(s).press(s, event, isWriting)) return true;
  else if (key === "Enter")
    choose(s, event, isTyped(s) ? typedChoice(s) : choices(s)[s.picker.marked]);
  else if (key === "ArrowDown" || key === "ArrowUp")
    mark(s, key === "ArrowUp" ? -1 : 1, choices(s).length);
  else if (key === "PageDown" || key === "PageUp") {
    effect(s, "scroll", { id: "question", pages: key === "PageUp" ? -1 : 1 });
  } else if (key === "Escape") {
    s.held = null;
    if (!isWriting) s.ticked = [];
    type(s, "");
    markSuggestion(s);
    effect(s, "focus", { id: "question" });
  } else if (key === "ArrowRight" && !s.picker.typed) choose(s, event, { name: SKIP });
  else if (!isWriting && keyed) {
    if (!hasSeen(s, event)) return true;
    if (s.hasNewKeys) {
      [s.hasNewKeys, s.shownAt] = [false, s.now];
      tell(s, "That was ignored, since someone has changed the classes. Please check the keys");
      return true;
    }
    controlOf(s).takeByKey(s, keyed, event);
  } else if (!isWriting && key === " ") {
    togglePlay(s, s.question) ||
      effect(s, "scroll", { id: "question", pages: event.shift ? -1 : 1 });
  } else {
    if (key.length === 1 || ["Dead", "Backspace"].includes(key))
      effect(s, "focus", { id: "typed" });
    return !isWriting && key === "/";
  }
  return true;
}

/** @type {Handlers} */
export const handlers = {
  release,
  choose(s, event) {
    if (event.id === s.question?.id && (!event.isOffer || isSteady(s)))
      choose(s, event, event.choice);
  },
  next: open,
};
