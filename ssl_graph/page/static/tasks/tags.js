// The control for tags. one_class.js says what each name is for.

import { given } from "./tag-labels.js";

export * from "./tag-answer.js";
export { inWords, shownAfter as classesAfter } from "./tag-labels.js";
export * from "./tag-review.js";

export const words = {
  noun: "tag",
  heading: "Tag",
  figure: "Micro F1",
  neededForModel: "a tag has a label or a rule",
  typed: "name",
  typing: "Find or add a tag",
  why: {},
  screens: {},
  digitDoes: "tick",
  markedHint: ["↓ Space", "tick the marked tag"],
  correcting: "A tag to add or reject",
};

export const mainClass = (label) => given(label ?? "")[0];
export const trust = () => null;
