// Answering with tags: a choice ticks one, and nothing is sent before Enter.

import { effect, hasSeen, NO_CLASS, tell } from "../actions.js";
import { choices, choose, send } from "../answer.js";
import { h } from "../dom.js";
import { askWhichIsMeant, isTyped, offer, offers, type } from "../picker.js";
import { button, kbd } from "../view-parts.js";
import { inWords, joined } from "./tag-labels.js";

/** No tag is marked, since Space would tick it. */
export function markSuggestion() {}

/** @param {State} s */
export const isTicked = (s, name) => s.ticked.some((choice) => choice.name === name);

/** A typed name never takes a tick away.
 * @param {State} s @param {Choice} choice */
function toggle(s, choice, rest = "") {
  const isOff = isTicked(s, choice.name) && !isTyped(s);
  const { name, isNew } = choice;
  s.ticked = s.ticked.filter((each) => each.name !== name).concat(isOff ? [] : [{ name, isNew }]);
  s.said = "";
  if (!isTyped(s)) return;
  type(s, rest);
  if (!rest) effect(s, "focus", { id: "question" });
}

/** Only the server knows which tag a text names.
 * @param {State} s */
function tickTyped(s) {
  const text = s.picker.typed;
  effect(s, "get", {
    path: "names",
    query: { typed: text },
    event: { type: "named", text, id: s.question.id },
  });
}

/** @param {State} s @param {Choice} choice */
export function take(s, choice) {
  if (choice.name !== NO_CLASS) toggle(s, choice);
  else if (s.ticked.length) tell(s, "That was ignored, since tags are ticked. Esc unticks them");
  else send(s, choice);
}

/** @param {State} s @param {Choice} choice @param {Happening} event */
export const takeByKey = (s, choice, event) => choose(s, event, choice);

/** A name that is still in the field comes first, or the row would be saved without it.
 * @param {State} s @param {Happening} event */
function saveTicked(s, event) {
  const marked = isTyped(s) && offers(s)[s.picker.marked];
  if (marked) return choose(s, event, marked);
  if (!hasSeen(s, event)) return;
  if (isTyped(s)) return tickTyped(s);
  if (!s.ticked.length) return tell(s, "Tick a tag first, or choose “None of these”");
  const isNew = s.ticked.some((choice) => choice.isNew);
  send(s, { name: joined(s.ticked.map(({ name }) => name)), isNew });
}

/** @param {State} s @param {Happening} event */
function tickSuggested(s, event) {
  if (!s.question.classes.length || !hasSeen(s, event)) return;
  const others = s.ticked.filter(({ name }) => !s.question.classes.includes(name));
  s.ticked = [...s.question.classes.map((name) => ({ name })), ...others];
}

/** @param {State} s @param {Happening} event */
export function press(s, event, isWriting) {
  if (event.key === "Enter") saveTicked(s, event);
  else if (event.key === "=" && !isWriting) tickSuggested(s, event);
  else if (event.key === " " && !s.picker.typed && s.picker.marked >= 0)
    choose(s, event, choices(s)[s.picker.marked]);
  else return false;
  return true;
}

/** The button says which tags it will save.
 * @param {State} s */
export function answerButtons({ question: { id, classes: tags }, ticked, picker }) {
  const label = joined(ticked.map(({ name }) => name));
  const saved = ticked.length ? `Save ${inWords(label)}` : "Tick the tags that fit";
  const what = picker.typed.trim() ? "Tick the typed tag" : saved;
  return h(
    "div",
    { class: "row" },
    button(
      { type: "saveTicked", id },
      { id: "save", class: "primary", title: what },
      h("span", { class: "whole" }, what),
      kbd("Enter"),
    ),
    tags.length > 0 &&
      button(
        { type: "tickSuggested", id },
        { id: "suggested", title: tags.join(", ") },
        h("span", { class: "whole" }, `Tick ${tags.join(", ")}`),
        kbd("="),
      ),
  );
}

/** @type {Handlers} */
export const handlers = {
  saveTicked: (s, event) => event.id === s.question?.id && saveTicked(s, event),
  tickSuggested: (s, event) => event.id === s.question?.id && tickSuggested(s, event),
  named(s, { text, id, value }) {
    if (id !== s.question?.id || !s.picker.typed.startsWith(text)) return;
    if (!value) return tell(s, "That tag was not ticked, since the server is not reachable");
    const rest = s.picker.typed.slice(text.length);
    if (s.server.classes.some(({ name }) => name === value.exact))
      toggle(s, { name: value.exact }, rest);
    else if (!rest) {
      offer(s, text, value);
      askWhichIsMeant(s, `No tag is called “${text.trim()}”`);
    }
  },
};
