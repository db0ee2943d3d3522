import { NO_CLASS, SKIP } from "./actions.js";
import { h } from "./dom.js";
import { hasClasses } from "./tasks/index.js";
import { button, number, whoIn } from "./view-parts.js";

const counted = (title, count) => (count === undefined ? title : `${title} (${number(count)})`);

/** The kinds of row that this data can have, each with its title.
 * @param {State} s */
function kinds({ server }) {
  const { counts, is_team, assessment } = server;
  return [
    ["labeled", counted("Labeled rows", server.labeled)],
    ["unlabeled", "Rows without a label"],
    ["doubtful", counted("Doubtful labels", counts.doubtful)],
    ["strangers", counted("Strangers", counts.strangers)],
    ["random", "Labels that measure the model"],
    assessment?.reliable && ["safe", "Safe to accept"],
    is_team && ["disputed", counted("Disputes", counts.disputed)],
    is_team && ["shared", "Answered by several"],
    is_team && ["agreed", "Agreed by several"],
  ].filter(Boolean);
}

/** @param {State} s */
function givenLabels({ server }) {
  const { classes, choices, splits, counts } = server;
  return [
    ...splits.map(({ name, rows }) => [name, counted(`Unsorted: ${name}`, rows)]),
    ...(hasClasses({ server })
      ? classes.map(({ name, labeled }) => [name, counted(name, labeled)])
      : choices.map((name) => [name, name])),
    hasClasses({ server }) && [NO_CLASS, counted("None of these", counts[NO_CLASS])],
    [SKIP, counted("Skipped", counts[SKIP])],
  ].filter(Boolean);
}

/** @param {State} s */
export function filtersView(s) {
  const { offers } = s.review;
  const filters = s.review.filters;
  const select = (key, title, options, any = "Any") => {
    const value = filters[key] ?? "";
    if (!options.length && !value) return false;
    // An address may name what is not offered, such as a rule that has only been tried.
    const isOffered = !value || options.some(([each]) => each === value);
    const stray = [value, key === "rule" ? "The rule that you tried" : value];
    const all = [["", any], ...options, ...(isOffered ? [] : [stray])];
    return h(
      "label",
      { key, class: value ? "set" : null },
      h("span", {}, title),
      h(
        "select",
        { id: `filter-${key}`, value, on: { input: { type: "filter", key } } },
        all.map(([each, text]) => h("option", { key: each, value: each }, text)),
      ),
    );
  };
  const without = (title, ...keys) => {
    const others = Object.fromEntries(Object.entries(filters).filter(([k]) => !keys.includes(k)));
    return button(
      { type: "refilter", filters: others },
      { id: `drop-${keys[0]}`, "aria-label": `Drop the filter: ${title}` },
      h("span", { class: "whole" }, title),
      "✕",
    );
  };
  const predicted = s.server.classes.map(({ name, predicted }) => [
    name,
    counted(name, filters.given ? undefined : predicted),
  ]);
  const liked = s.review.rows.find(({ id }) => id === filters.like)?.title ?? filters.like;
  return h(
    "nav",
    { id: "filters", "aria-label": "Filters" },
    filters.theme && without(`Theme ${filters.theme}`, "theme", "themes"),
    filters.like && without(`Most like ${liked}`, "like"),
    select("only", "Show", kinds(s), counted("All rows", s.server.rows)),
    select("given", "Given label", givenLabels(s)),
    select("predicted", "Predicted", s.server.fitted ? predicted : []),
    select(
      "person",
      "Given by",
      offers.people.map(([who, count]) => [who, counted(whoIn(s, who), count)]),
    ),
    select("rule", "Rule", offers.rules),
    select(
      "column",
      "Column",
      offers.columns.map((name) => [name, name]),
    ),
    filters.column && filterField(s, "value", "Its value, or > 5"),
    Object.keys(filters).length > 0 &&
      button({ type: "refilter", filters: {} }, { id: "unfilter" }, "Show all rows"),
  );
}

/** @param {State} s */
export function filterField({ review }, key, placeholder) {
  return h("input", {
    ...{ id: `filter-${key}`, type: "search", value: review.filters[key] ?? "", placeholder },
    "aria-label": placeholder,
    on: { input: { type: "typeFilter", key } },
  });
}
