import { h } from "./dom.js";
import { cell, table } from "./view-editing.js";
import { button, content, link, note, number } from "./view-parts.js";

/** @param {State} s */
export function votersView(s) {
  if (!s.voters) return note("Loading…");
  const { voters, helped } = s.voters;
  const row = ({ name, rule, called, coverage, conflicts, said }) =>
    h(
      "tr",
      { key: rule ?? name },
      h(
        "td",
        { class: "voter" },
        rule ? link({ rule }, name) : name,
        h("small", {}, called ?? "learning…"),
      ),
      [coverage, conflicts].map((share) => cell(share !== undefined && `${share.toFixed(1)}%`)),
      cell(said),
      cell(
        rule &&
          !s.server.person &&
          button(
            { type: "removeRule", key: rule, name },
            { "aria-label": `Remove ${name}` },
            "Remove",
          ),
      ),
    );
  return [
    note("A voter teaches the model. Its votes never count as answers, and yours always prevail."),
    s.server.person
      ? note("Only whoever started the server can edit the rules.")
      : s.server.classes.length > 0
        ? [ruleForm(s), foundView(s)]
        : h(
            "p",
            {},
            h("a", { href: "#classes" }, "Add the classes"),
            " first, and then rules here.",
          ),
    voters.length > 0 && [
      table(["Voter", "Coverage", "Conflicts", "Accuracy", ""], voters.map(row)),
      note("Brackets hold 90% intervals, from the random questions and your own labels."),
    ],
    helped && note(`${helped}.`),
  ];
}

/** @param {State} s */
function ruleForm({ rule, server, voters }) {
  const about = (field, label) => ({
    id: `rule-${field}`,
    "aria-label": label,
    on: { input: { type: "draftRule", field } },
  });
  const select = (field, label, options) =>
    h(
      "select",
      { ...about(field, label), value: rule[field] },
      options.map(([value, text = value]) => h("option", { key: value, value }, text)),
    );
  const classes = server.classes.map(({ name }) => [name]);
  return h(
    "form",
    { id: "rule", class: "row", on: { submit: { type: "addRule" } } },
    select("label", "The rule’s class", [["", "Choose a class"], ...classes]),
    "if",
    voters.columns.length > 1
      ? select("column", "Where it looks", [["", "the row"], ...voters.columns.map((c) => [c])])
      : " the row",
    select("how", "The kind of rule", [["contains"], ["regex", "matches the regex"]]),
    h("input", { ...about("text", "What it looks for"), value: rule.text, autocomplete: "off" }),
    h("button", { type: "submit", disabled: !rule.label || !rule.text.trim() }, "Add the rule"),
  );
}

/** @param {State} s */
function foundView(s) {
  const { problem, rule, count, labels = [], rows } = s.rule.found ?? {};
  const given = labels.map(([name, n], i) => [
    i > 0 && ", ",
    link({ rule, given: name }, `${name} (${number(n)})`),
  ]);
  const card = (row) =>
    h("div", { class: "card", key: row.id }, h("small", {}, row.title), content(s, row));
  return h(
    "div",
    { id: "matches" },
    h(
      "p",
      { role: "status", class: problem ? "warning" : null },
      problem,
      rows && ["It matches ", link({ rule }, `${number(count)} row(s)`), "."],
      given.length > 0 && [" Their labels so far: ", given, "."],
    ),
    rows && h("div", { id: "cards" }, rows.map(card)),
  );
}
