import { h } from "./dom.js";
import { fieldOf } from "./editing.js";
import { controlOf, hasClasses } from "./tasks/index.js";
import { button, link, note, number, percent } from "./view-parts.js";

/** @param {State} s */
function field(s, id, saved, label, focusout = undefined) {
  const on = {
    input: { type: "draft", field: id },
    focusout: focusout && { ...focusout, field: id },
  };
  return h("input", {
    id,
    value: s.drafts[id] ?? saved,
    "aria-label": label,
    placeholder: label,
    autocomplete: "off",
    dir: "auto",
    readonly: Boolean(s.server.person),
    on,
  });
}

export function table(heads, rows) {
  const head = h(
    "tr",
    {},
    heads.map((text) => h("th", { scope: "col" }, text)),
  );
  return h("div", { class: "wide" }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

export const cell = (...inside) => h("td", {}, ...inside);

function form(type, input, verb) {
  return h(
    "form",
    { class: `row ${type}`, on: { submit: { type } } },
    input,
    h("button", { type: "submit" }, verb),
  );
}

/** @param {State} s */
export function classesView(s) {
  const { classes, assessment, learning } = s.server;
  const isOwner = !s.server.person;
  const figure = (name, key) => {
    const [value, low, high] = ["", "_low", "_high"].map((end) =>
      assessment?.classes[name]?.[key + end]?.toFixed(0),
    );
    return h(
      "td",
      { class: learning ? "old" : null },
      value ? [`${value}%`, h("small", {}, `${low} to ${high}`)] : "unknown",
    );
  };
  const row = ({ name, description, labeled, predicted }, i) =>
    h(
      "tr",
      {},
      h(
        "td",
        { class: "naming" },
        field(s, fieldOf("name", i), name, `Name of the class ${name}`, {
          type: "rename",
          name,
        }),
        field(s, fieldOf("description", i), description, `Describe ${name}`, {
          type: "describe",
          name,
        }),
      ),
      cell(link({ given: name }, number(labeled))),
      cell(link({ predicted: name }, number(predicted))),
      ["precision", "recall", "share"].map((key) => figure(name, key)),
      cell(
        isOwner &&
          (labeled === 0
            ? button({ type: "remove", name }, { "aria-label": `Remove ${name}` }, "Remove")
            : button({ type: "beginSplit", name }, { "aria-label": `Split ${name}` }, "Split")),
      ),
    );
  const pairs = (assessment?.confused ?? [])
    .slice(0, 5)
    .map(({ class: given, taken_for: predicted, labels }, i) => [
      `${i > 0 ? "," : ""} “${given}” for “${predicted}” (`,
      assessment.is_of_test_set ? labels : link({ given, predicted }, labels),
      ")",
    ]);
  const question = [
    isOwner &&
      form(
        "setQuestion",
        field(s, fieldOf("question"), s.server.asked, "What is asked of each row"),
        "Set",
      ),
    isOwner &&
      note(
        "The question is shown above each row, and an empty one ends it.",
        s.server.takes_phrases &&
          " On text, a language model also reads each row with it. That is a large download, and can take some minutes.",
      ),
  ];
  if (!hasClasses(s))
    return isOwner ? question : note("Only whoever started the server can set it.");
  return [
    question,
    isOwner && form("add", field(s, fieldOf("class"), "", "A new class"), "Add"),
    isOwner
      ? note(
          "Edit a name to rename its class, or give it another class’s name to merge the two. Descriptions are shown while answering.",
          s.server.takes_phrases &&
            " Once you add a class here, the names and descriptions teach the model too.",
        )
      : note("Only whoever started the server can edit the classes."),
    classes.length > 0 &&
      table(
        [controlOf(s).words.heading, "Labeled", "Predicted", "Precision", "Recall", "Share", ""],
        classes.map(row),
      ),
    assessment &&
      note(
        "The small figures are 90% intervals.",
        pairs.length > 0 && [" The model most often mistakes", pairs, "."],
      ),
  ];
}

/** @param {State} s */
export function splitDialog(s) {
  const name = s.splitting;
  const { labeled = 0 } = s.server.classes.find((each) => each.name === name) ?? {};
  return h(
    "form",
    {
      ...{ id: "dialog", role: "dialog", "aria-modal": true, "aria-labelledby": "asked" },
      on: { submit: { type: "split" } },
    },
    h(
      "p",
      { id: "asked" },
      `Split “${name}” in two. One half may keep the name. Then you put each of its ${number(labeled)} labeled row(s) into a half.`,
    ),
    h(
      "p",
      { class: "halves" },
      field(s, fieldOf("half", "0"), "", "The first half"),
      field(s, fieldOf("half", "1"), "", "The second half"),
    ),
    h(
      "div",
      { class: "row" },
      h("button", { type: "submit", id: "split", class: "primary" }, "Split"),
      button({ type: "decline" }, { id: "decline" }, "Cancel"),
    ),
  );
}

/** @param {State} s */
export function teamView(s) {
  if (!s.team) return note("Loading…");
  const { alpha, shared_rows, disputed_rows, people, addresses, you } = s.team;
  const person = ([name, { answers, shared, agreed, is_withdrawn, has_no_opinion }]) =>
    h(
      "tr",
      { key: name },
      cell(name, name === you && " (you)", is_withdrawn && h("small", {}, "address withdrawn")),
      cell(link({ person: name }, number(answers))),
      cell(link({ person: name, only: "shared" }, number(shared))),
      cell(shared ? link({ person: name, only: "agreed" }, percent(agreed / shared)) : "unknown"),
      cell(
        !s.server.person &&
          !has_no_opinion &&
          button(
            { type: "revert", name },
            { "aria-label": `Take back the work of ${name}` },
            "Take back",
          ),
      ),
    );
  const access = ([name, address]) =>
    h(
      "li",
      { class: "row", key: name },
      h("b", {}, name),
      h("input", {
        id: fieldOf("address", name),
        value: address,
        readonly: true,
        "aria-label": `The address of ${name}`,
      }),
      navigator.clipboard &&
        button({ type: "copy", address }, { "aria-label": `Copy the address of ${name}` }, "Copy"),
      button({ type: "withdraw", name }, { "aria-label": `Withdraw ${name}` }, "Withdraw"),
    );
  const disputes = link(
    { only: "disputed" },
    `${s.server.person ? "See" : "Settle"} ${number(disputed_rows)} disputed row(s)`,
  );
  return [
    h("h2", {}, "Agreement"),
    h("p", { class: "figure", id: "alpha" }, alpha === null ? "Unknown" : alpha.toFixed(2)),
    note(
      "Krippendorff’s alpha, from the ",
      link({ only: "shared" }, `${number(shared_rows)} row(s)`),
      ` that several people have answered. 1 is full agreement, and 0 is chance.`,
    ),
    disputed_rows > 0 &&
      h("p", {}, disputes, ". What is in dispute has no label until the owner settles it."),
    Object.keys(people).length > 0 &&
      table(
        ["Person", "Answers", "Shared with others", "Of those, agreed", ""],
        Object.entries(people).map(person),
      ),
    !s.server.person && [
      h("h2", {}, "Addresses"),
      note(
        "Each person gets an address of their own. About a tenth of the questions then go to two people.",
      ),
      h("ul", { id: "addresses" }, Object.entries(addresses).map(access)),
      form("invite", field(s, fieldOf("person"), "", "A person’s name"), "Make an address"),
    ],
  ];
}
