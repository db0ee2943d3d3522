// The screen Themes: groups of similar rows, from which classes can be made.

import { effect, tell } from "./actions.js";
import { h } from "./dom.js";
import { addressOf } from "./filters.js";
import { content, kindOf, link, note, number } from "./view-parts.js";

const MOST = 500;

/** @param {State} s */
export function open(s) {
  const count = s.themeCount;
  effect(s, "get", { path: "themes", query: { count }, event: { type: "polledThemes", count } });
}

/** @type {Handlers} */
export const handlers = {
  polledThemes(s, { count, value, error }) {
    if (count !== s.themeCount) return;
    if (value) s.themes = value;
    else tell(s, error ?? "The themes could not be loaded. Choose the screen again");
  },
  countThemes(s) {
    s.themeCount = Number(s.drafts.themes ?? s.themeCount);
    [s.themes, s.drafts.themes] = [null, undefined];
    open(s);
  },
};

/** @param {State} s */
export function themesView(s) {
  if (!s.themes) return note("Finding the themes…");
  const { count, themes } = s.themes;
  const list = (title, some) =>
    some.length > 0 &&
    h(
      "section",
      { key: title },
      s.server.classes.length > 0 && h("h2", {}, title),
      h(
        "ul",
        { class: "groups" },
        some.map((each) => themeView(s, each, count)),
      ),
    );
  const covered = themes.filter((theme) => theme.is_covered);
  const open = themes.filter((theme) => !theme.is_covered);
  const field = { id: "theme-count", type: "number", min: 2, max: MOST, required: true };
  return [
    h(
      "form",
      { class: "row", on: { submit: { type: "countThemes" } } },
      h("label", { for: field.id }, "Number of themes"),
      h("input", {
        ...field,
        value: s.drafts.themes ?? `${count}`,
        on: { input: { type: "draft", field: "themes" } },
      }),
      h("button", { type: "submit" }, "Group again"),
    ),
    note(
      `A theme is a group of similar rows. Name one to make it a ${kindOf(s)}, or to add its rows to one.`,
      !open.length && " Each has labels by now. More themes would show smaller groups.",
    ),
    list(`No ${kindOf(s)} covers these yet`, open),
    list("These have labels", covered),
  ];
}

/** @param {State} s @param {Theme} theme */
function themeView(s, { number: theme, size, words, typical, classes }, themes) {
  const own = { theme: `${theme}`, themes };
  const given = classes.map(([name, count]) =>
    link({ ...own, given: name }, `${name} (${number(count)})`),
  );
  const row = (/** @type {Row} */ each) =>
    h("li", { key: each.id, title: each.title }, content(s, each));
  return h(
    "li",
    { key: theme, class: "card", "data-theme": theme },
    h(
      "div",
      { class: "head" },
      h("h3", { dir: "auto" }, words.join(", ") || `Theme ${theme}`),
      link(own, `${number(size)} rows`),
    ),
    h("ul", { class: "typical" }, typical.map(row)),
    h(
      "p",
      { class: "links" },
      h("a", { class: "button", href: addressOf({ ...own, only: "unlabeled" }) }, "Name it"),
      given,
    ),
  );
}
