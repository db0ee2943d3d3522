import { SKIP } from "./actions.js";
import { h } from "./dom.js";
import { isNaming, listedSplit } from "./filters.js";
import { isCurrent, isTyped, offers, typedChoice } from "./picker.js";
import { described, halfChoices, named, obstacle, targets } from "./review.js";
import { controlOf, hasClasses } from "./tasks/index.js";
import { filterField, filtersView } from "./view-filters.js";
import {
  bare,
  breakable,
  button,
  choiceList,
  classField,
  content,
  hints,
  kbd,
  kindOf,
  note,
  number,
  percent,
  stage,
  whoIn,
} from "./view-parts.js";

/** @param {State} s */
function emptyNote({ review: { isLoading, shown, gone }, server }) {
  if (isLoading) return "Loading…";
  if (gone.length) return "That was the last one. Nothing is left to do in this list.";
  if (shown.words && server.takes_phrases) return "No row matches. Try searching by meaning.";
  return "No row passes these filters.";
}

/** @param {State} s */
export function reviewView(s) {
  const { rows, at, isOpen, detail, more, isLoading } = s.review;
  const row = rows[at];
  const empty = note(emptyNote(s));
  const grid = h(
    "div",
    { id: "rows", "aria-busy": isLoading, on: isNaming(s) ? { scroll: { type: "scrolled" } } : {} },
    rows.length
      ? h(
          "ul",
          { id: "cards", "aria-label": "Rows" },
          rows.map((each, i) => card(s, each, i)),
        )
      : empty,
    more > 0 && button({ type: "more" }, { id: "more" }, `Show more (${number(more)} left)`),
  );
  const close =
    row &&
    button({ type: "enlarge", id: row.id, isOpen: false }, { id: "close" }, "Close", kbd("Esc"));
  return [
    filtersView(s),
    searchBar(s),
    guidance(s),
    actionBar(s),
    isOpen ? stage(s, detail?.id === row.id ? detail : row, verdict(s, row), close) : grid,
    hints(
      ["Space", "select"],
      [hasClasses(s) ? "a–z" : "0–9", "correct"],
      ["+", "open"],
      ["=", "similar rows"],
      row?.media === "audio" && [".", "play"],
      [":", "filters"],
      hasClasses(s) && ["{ }", "classes"],
    ),
  ];
}

/** @param {State} s */
function searchBar(s) {
  const { rows, total, selected } = s.review;
  const counts = [
    selected.length > 0 && `${selected.length} selected`,
    `${number(rows.length)} of ${number(total)} shown`,
  ];
  return h(
    "div",
    { class: "row", id: "searching", role: "search" },
    filterField(s, "words", "Name or words"),
    s.server.takes_phrases && filterField(s, "meaning", "Meaning"),
    h("span", { id: "count", class: "muted" }, counts.filter(Boolean).join(" · ")),
  );
}

/** What to do, where a list is one step of a task.
 * @param {State} s */
function guidance(s) {
  const split = listedSplit(s);
  const say = (...text) => h("p", { id: "guidance" }, ...text);
  if (split)
    return say(
      `Put each row into its half. Those most like “${split.halves[0]}” come first. `,
      button({ type: "reload" }, { id: "resort" }, "Order them by my choices"),
    );
  if (!isNaming(s)) return false;
  return say(
    `Rows are ticked as they come into view. Untick the strays, and type a name for the others. `,
    h("a", { href: "#themes" }, "Back to the themes"),
  );
}

/** The button says which rows it will change, and to what.
 * @param {State} s */
function actionBar(s) {
  const { rows, selected, isOpen } = s.review;
  const choice = isTyped(s) ? typedChoice(s) : undefined;
  const name = choice?.name;
  const isUnknown =
    name &&
    isCurrent(s) &&
    s.picker.marked < 0 &&
    (s.picker.fresh || (s.picker.problem && !controlOf(s).takesSeveralNames));
  const isOpenEnded = isUnknown || (!name && obstacle(s, targets(s)));
  const saving = `${name ? "Save" : "Confirm"} ${described(s, targets(s), choice, s.picker.isRejecting)}`;
  const what = !rows.length
    ? "Confirm"
    : isOpenEnded
      ? `Choose a ${kindOf(s)} for ${named(targets(s))}`
      : saving;
  const hasMenu = isTyped(s) || s.picker.isOpen;
  const split = !isTyped(s) && listedSplit(s);
  const halves = split ? halfChoices(s, split.halves) : [];
  const into = (/** @type {Choice} */ choice) =>
    button(
      { type: "confirm", choice },
      {
        id: `into-${choice.key}`,
        class: "primary",
        disabled: !rows.length,
        "aria-keyshortcuts": choice.key,
      },
      h("span", { class: "whole" }, breakable(`Save ${described(s, targets(s), choice)}`)),
      kbd(choice.key),
    );
  const { typing, correcting } = controlOf(s).words;
  const placeholder = isNaming(s) ? typing : split ? `Another ${kindOf(s)}` : correcting;
  const areAll = rows.length > 0 && selected.length >= (isNaming(s) ? s.review.seen : rows).length;
  return h(
    "div",
    { class: "row", id: "actions" },
    !isOpen &&
      button(
        { type: "selectAll" },
        { id: "all", disabled: !rows.length },
        areAll ? "Select none" : "Select all",
        kbd("*"),
      ),
    h(
      "div",
      { id: "correcting" },
      classField(s, placeholder, hasMenu),
      hasMenu && h("div", { class: "menu" }, choiceList(s, offers(s), { type: "takeOffer" })),
    ),
    halves.map(into),
    !halves.length &&
      button(
        { type: "confirm" },
        { id: "confirm", class: "primary", disabled: !rows.length, title: what },
        h("span", { class: "whole" }, what),
        kbd("Enter"),
      ),
    !halves.length && controlOf(s).reviewButtons(s, choice),
  );
}

/** @param {State} s @param {Row} row */
function verdict(s, row) {
  if (row.is_disputed) {
    const settle = ([who, label]) =>
      label !== SKIP &&
      button(
        { type: "settle", id: row.id, choice: { name: label, isWhole: true } },
        { title: `Settle it ${controlOf(s).inWords(label)}` },
        h("span", { class: "whole" }, `${whoIn(s, who)}: ${bare(controlOf(s).inWords(label))}`),
      );
    return h("div", { class: "opinions" }, Object.entries(row.opinions).map(settle));
  }
  const split = s.server.splits.find(({ name }) => name === row.split);
  if (!split) return controlOf(s).verdict(s, row);
  const into = ({ title, ...choice }) =>
    button(
      { type: "settle", id: row.id, choice },
      { title: `Save it ${controlOf(s).inWords(choice.name)}` },
      h("span", { class: "whole" }, breakable(title)),
    );
  return h("div", { class: "opinions" }, halfChoices(s, split.halves).map(into));
}

/** @param {Row} row */
const opener = ({ title }) => ({
  class: "open",
  "aria-label": `Open ${title}`,
  title: "Open it whole",
});

/** @param {State} s @param {Row} row */
function card(s, row, i) {
  const { id, title } = row;
  const [isCurrent, isSelected] = [i === s.review.at, s.review.selected.includes(id)];
  const on = { click: { type: "look", id } };
  const about = {
    key: id,
    id: `card-${i}`,
    "data-id": id,
    tabindex: isCurrent ? 0 : -1,
    "aria-current": isCurrent,
  };
  const box = {
    role: "checkbox",
    "aria-checked": isSelected,
    "aria-label": `Select ${title}`,
    tabindex: -1,
  };
  return h(
    "li",
    { ...about, class: isSelected ? "card selected" : "card", on },
    h(
      "div",
      { class: "head" },
      button({ type: "select", id }, box),
      h("span", { class: "name muted", title: id }, title.split("/").at(-1)),
      button({ type: "enlarge", id, isOpen: true }, { ...opener(row), tabindex: -1 }, "⤢"),
    ),
    content(s, row),
    verdict(s, row),
  );
}

/** @param {State} s */
export function neighborsView(s) {
  const { rows, at, detail } = s.review;
  if (!rows[at]) return false;
  const near = detail?.id === rows[at].id ? detail.neighbors.slice(0, 3) : [];
  const likely = rows[at].label ? [] : rows[at].likely.slice(0, 3).filter(([, p]) => p >= 0.005);
  const small = (/** @type {Row} */ row) =>
    h(
      "li",
      { class: "card", key: row.id },
      content(s, row),
      h(
        "div",
        { class: "head" },
        h("p", { class: "verdict whole" }, bare(controlOf(s).inWords(row.label))),
        button({ type: "openNeighbor", id: row.id }, opener(row), "⤢"),
      ),
    );
  return h(
    "section",
    { id: "detail" },
    h("h2", { class: "name" }, rows[at].title),
    likely.length > 0 && note(likely.map(([name, sure]) => `${name} ${percent(sure)}`).join(" · ")),
    h(
      "p",
      {},
      button(
        { type: "similar", id: rows[at].id },
        { id: "similar" },
        "Show similar rows",
        kbd("="),
      ),
    ),
    near.length > 0 && h("h2", {}, "Its nearest labeled rows"),
    h("ul", { class: "neighbors" }, near.map(small)),
  );
}
