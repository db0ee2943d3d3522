// A row's tags as one label: "a;b" has just these, "not:a" denies one, and "?" leaves others open.

import { NO_CLASS, SKIP } from "../actions.js";

const pieces = (label) => label.split(";").map((piece) => piece.trim());
const isTag = (piece) => !["?", "", SKIP, NO_CLASS].includes(piece.toLowerCase());

export const joined = (tags) => tags.join(";") || NO_CLASS;
export const isOpen = (label) => pieces(label).includes("?");
export const given = (label) => pieces(label).filter((p) => isTag(p) && !p.startsWith("not:"));
export const denied = (label) =>
  pieces(label).flatMap((piece) => (piece.startsWith("not:") ? [piece.slice(4)] : []));

/** The label that answers for these tags alone. */
export function only(names, has = true) {
  const tags = pieces(names).filter(isTag);
  return tags.length ? joined([...tags.map((tag) => (has ? tag : `not:${tag}`)), "?"]) : names;
}

/** Such as `with “a” and without “b”`. */
export function inWords(label) {
  const listed = (word, tags) => tags.length > 0 && `${word} “${tags.join(", ")}”`;
  if (!isOpen(label)) return listed("as", given(label)) || `as “${pieces(label)[0]}”`;
  const both = [listed("with", given(label)), listed("without", denied(label))];
  return both.filter(Boolean).join(" and ");
}

/** The tags that a row shows once it has this label.
 * @param {Row} row */
export function shownAfter(row, label) {
  const kept = isOpen(label) ? row.classes.filter((tag) => !denied(label).includes(tag)) : [];
  return [...new Set([...kept, ...given(label)])];
}
