// The screens Classes and Team, whose fields are saved by Enter or by leaving them.

import { effect, save, tell } from "./actions.js";
import { controlOf } from "./tasks/index.js";

const OF_A_CLASS = /^(name|description)-/;

/** A draft is known by its field's id. A class's fields go by its place, which outlasts a rename. */
export const fieldOf = (kind, name = "") => `${kind}-${encodeURIComponent(name)}`;

const HALVES = [fieldOf("half", "0"), fieldOf("half", "1")];

/** @param {State} s */
export const loadTeam = (s) => effect(s, "get", { path: "team", event: { type: "teamed" } });

/** @param {State} s */
function saveDraft(s, draft, path, change) {
  const text = s.drafts[draft]?.trim();
  const underWay = [s.pending, s.dialog?.change, ...s.waiting];
  if (
    text === undefined ||
    underWay.some((each) => typeof each === "object" && each?.draft === draft)
  )
    return;
  const made = change(text);
  if (made) save(s, { path, draft, drafted: s.drafts[draft], ...made });
  else delete s.drafts[draft];
}

/** The field is emptied at once, so that the next name can follow while this one is being saved.
 * @param {State} s */
function submitName(s, field, path, what) {
  const name = s.drafts[field]?.trim();
  delete s.drafts[field];
  if (name) save(s, { path, body: { name }, what: what(name), emptied: field });
}

/** Puts a refused name back into its field. Returns whether the next one has followed already.
 * @param {State} s @param {Change} change */
export function restore(s, change) {
  const { emptied } = change;
  if (!emptied) return false;
  if (s.drafts[emptied] || s.waiting.length) return true;
  s.drafts[emptied] = String(change.body.name);
  Object.assign(change, { draft: emptied, drafted: s.drafts[emptied] });
  return false;
}

/** Once a class has gone, the others' fields have other places.
 * @param {State} s */
export function forgetPlaces(s) {
  for (const field of Object.keys(s.drafts)) if (OF_A_CLASS.test(field)) delete s.drafts[field];
}

/** Returns whether the key was taken.
 * @param {State} s @param {Happening} event */
export function press(s, { key, field }) {
  if (key === "Escape") delete s.drafts[field];
  const leaves = key === "Escape" || (key === "Enter" && OF_A_CLASS.test(field));
  if (leaves) effect(s, "focus", { id: "main" });
  return leaves;
}

/** @type {Handlers} */
export const handlers = {
  draft: (s, { field, text }) => Object.assign(s.drafts, { [field]: text }),
  rename: (s, { name: old, field }) =>
    saveDraft(s, field, "class", (name) => {
      return name && name !== old && { body: { old, name }, what: `“${old}” to “${name}”` };
    }),
  describe: (s, { name, field }) =>
    saveDraft(s, field, "class", (description) => {
      return { body: { name, description }, what: `the description of “${name}”` };
    }),
  setQuestion: (s) =>
    saveDraft(s, fieldOf("question"), "question", (question) => {
      return question !== s.server.asked && { body: { question }, what: "the question" };
    }),
  add: (s) =>
    submitName(s, fieldOf("class"), "class", (name) => `the ${controlOf(s).words.noun} “${name}”`),
  beginSplit(s, { name }) {
    s.splitting = name;
    for (const half of HALVES) delete s.drafts[half];
    effect(s, "focus", { id: HALVES[0] });
  },
  split(s) {
    const [name, halves] = [s.splitting, HALVES.map((half) => s.drafts[half]?.trim())];
    const empty = halves.findIndex((half) => !half);
    if (empty >= 0) return effect(s, "focus", { id: HALVES[empty] });
    const what = `splitting “${name}” into “${halves[0]}” and “${halves[1]}”`;
    if (!s.pending) save(s, { path: "split", body: { name, halves }, what });
  },
  remove(s, { name, isRepeat }) {
    if (!isRepeat)
      save(s, { path: "class", body: { name, remove: true }, what: `removing “${name}”` });
  },
  invite(s) {
    const name = s.drafts[fieldOf("person")]?.trim();
    if (Object.hasOwn(s.team.addresses, name)) tell(s, `${name} has an address already`);
    else submitName(s, fieldOf("person"), "invite", () => `an address for ${name}`);
  },
  withdraw(s, { name }) {
    const change = { path: "invite", body: { name, withdraw: true }, what: `withdrawing ${name}` };
    ask(
      s,
      `Withdraw the address of ${name}? Their answers stay, unless you take them back.`,
      "Withdraw",
      change,
    );
  },
  /** The server counts the rows first, and asks. */
  revert(s, { name, isRepeat }) {
    if (!isRepeat)
      save(s, { path: "revert", body: { name }, what: `taking back the work of ${name}` });
  },
  copy(s, { address }) {
    effect(s, "copy", { text: address });
  },
  teamed: (s, { value }) => value && Object.assign(s, { team: value }),
};

/** @param {State} s @param {Change} change */
export function ask(s, text, verb, change) {
  [s.dialog, s.shownAt] = [{ text, verb, change }, s.now];
  effect(s, "focus", { id: "agree" });
}
