import { SKIP } from "./actions.js";
import { h } from "./dom.js";
import { isCurrent, isTyped, offers, typedChoice } from "./picker.js";
import { described, lists, shownClass, targets } from "./review.js";
import { controlOf, hasClasses } from "./tasks/index.js";
import {
  bare,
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
} from "./view-parts.js";

const EMPTY = {
  predicted: "No row has a prediction.",
  doubtful: "No label looks wrong.",
  strangers: "No row is far from all the labeled ones.",
  skipped: "No row has been skipped.",
  none: "No row has been answered with “none of these”.",
  disputes: "Nobody disagrees.",
  answers: "There are no answers yet.",
  mine: "You have given no answer yet.",
  all: "No row matches.",
};

/** @param {State} s */
export function reviewView(s) {
  const { rows, at, isOpen, detail, more, isLoading, from } = s.review;
  const row = rows[at];
  const hint = from === "all" && s.server?.takes_phrases ? " Try the button “By meaning”." : "";
  const empty = note(
    isLoading ? "Loading…" : (EMPTY[from] ?? "No row is predicted to be of this class.") + hint,
  );
  const grid = h(
    "div",
    { id: "rows", "aria-busy": isLoading },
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
    listLinks(s),
    searchBar(s),
    actionBar(s),
    isOpen ? stage(s, detail?.id === row.id ? detail : row, verdict(s, row), close) : grid,
    hints(
      ["Space", "select"],
      [hasClasses(s) ? "a–z" : "0–9", "correct"],
      ["+", "open"],
      ["=", "similar rows"],
      row?.media === "audio" && [".", "play"],
      ["{ }", "lists"],
    ),
  ];
}

/** @param {State} s */
function listLinks(s) {
  const { list, query, like } = s.review;
  const link = ([name, title, count]) =>
    button(
      { type: "list", list: name },
      { key: name, title, "data-list": name, "aria-current": name === list && !query && !like },
      h("span", { class: "name", dir: "auto" }, title),
      count !== null && h("span", { class: "muted" }, number(count)),
    );
  const among = (isClass) => lists(s).filter(([name]) => name.startsWith("class:") === isClass);
  return h(
    "nav",
    { id: "lists", "aria-label": "Lists of rows" },
    among(false).map(link),
    among(true).length > 0 && h("h2", {}, "Predicted, least sure first"),
    among(true).map(link),
  );
}

/** @param {State} s */
function searchBar({ review, server }) {
  const { query, isPhrase, like, rows, total, selected } = review;
  const placeholder = isPhrase
    ? "Describe the rows that you want"
    : "Search all rows by name or words";
  const about = {
    id: "search",
    type: "search",
    value: query,
    placeholder,
    "aria-label": placeholder,
  };
  const counts = [
    like && `Most like ${rows[0]?.id === like ? rows[0].title : "that row"}`,
    selected.length > 0 && `${selected.length} selected`,
    `${number(rows.length)} of ${number(total)} shown`,
  ];
  return h(
    "div",
    { class: "row", id: "searching", role: "search" },
    h("input", { ...about, on: { input: { type: "search" } } }),
    server.takes_phrases &&
      button({ type: "byMeaning" }, { id: "meaning", "aria-pressed": isPhrase }, "By meaning"),
    h("span", { id: "count", class: "muted" }, counts.filter(Boolean).join(" · ")),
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
  const isOpenEnded = isUnknown || (!name && targets(s).some((row) => !shownClass(s, row)));
  const saving = `${name ? "Save" : "Confirm"} ${described(s, targets(s), choice, s.picker.isRejecting)}`;
  const what = !rows.length ? "Confirm" : isOpenEnded ? `Choose a ${kindOf(s)} first` : saving;
  const areAll = rows.length > 0 && selected.length === rows.length;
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
      classField(s, controlOf(s).words.correcting, isTyped(s)),
      isTyped(s) && h("div", { class: "menu" }, choiceList(s, offers(s), { type: "takeOffer" })),
    ),
    button(
      { type: "confirm" },
      { id: "confirm", class: "primary", disabled: !rows.length, title: what },
      h("span", { class: "whole" }, what),
      kbd("Enter"),
    ),
    controlOf(s).reviewButtons(s, choice),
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
        h("span", { class: "whole" }, `${who}: ${bare(controlOf(s).inWords(label))}`),
      );
    return h("div", { class: "opinions" }, Object.entries(row.opinions).map(settle));
  }
  return controlOf(s).verdict(s, row);
}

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
  const opener = {
    class: "open",
    "aria-label": `Open ${title}`,
    title: "Open it whole",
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
      button({ type: "enlarge", id, isOpen: true }, opener, "⤢"),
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
      content(s, row, false, false),
      h("p", { class: "verdict", title: row.title }, bare(controlOf(s).inWords(row.label))),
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
