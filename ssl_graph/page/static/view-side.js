// The side panel: how good the model is.

import { NO_CLASS, SKIP } from "./actions.js";
import { h } from "./dom.js";
import { controlOf, hasClasses } from "./tasks/index.js";
import { breakable, link, note, number } from "./view-parts.js";

const WIDE = 10; // points. The middle of a wider interval would claim too much.

/** @param {Server} server */
export function estimateView(server) {
  const { assessment, history, problem, learning } = server;
  const { Weakest, Groups, Found, Outdated, Split, About, Outlook } = assessment?.words ?? {};
  const remarks = [Found, Groups, Weakest?.replace("The report", "The screen Classes")].filter(
    Boolean,
  );
  const warnings = [problem, Split, ...(assessment?.warnings ?? [])].filter(Boolean);
  const control = controlOf({ server });
  const isKnown = assessment?.accuracy != null && !server.splits.length;
  return h(
    "section",
    { id: "estimate" },
    h(
      "h2",
      {},
      control.words.figure,
      isKnown && learning && h("span", { class: "badge" }, "out of date, learning…"),
    ),
    h(
      "div",
      { class: isKnown && learning ? "old" : null },
      isKnown
        ? [known(assessment, history), control.trust(assessment), Outlook && note(`${Outlook}.`)]
        : [
            h("p", { class: "figure" }, "Unknown"),
            Outdated && note(`${Outdated}.`),
            note(outlook(server)),
            About && note(`${About}.`),
          ],
    ),
    server.splits.map(({ name, rows }) =>
      h("p", {}, link({ given: name }, `Sort ${number(rows)} row(s) of “${name}”`)),
    ),
    server.embedded && reading(server.embedded),
    warnings.map((text) => h("p", { class: "warning" }, text)),
    (isKnown || remarks.length > 0) &&
      h(
        "details",
        { open: Boolean(Found) },
        h("summary", {}, "What this rests on"),
        isKnown && basis(assessment),
        remarks.map((text) => note(`${text}.`)),
      ),
  );
}

/** @param {{ done: number, total: number }} progress */
function reading({ done, total }) {
  return h(
    "p",
    { id: "reading", class: "muted" },
    total
      ? `A slower model has read ${number(done)} of ${number(total)} texts.`
      : "A slower model is starting on the texts.",
    " You can go on answering. ",
    h("progress", total ? { value: done, max: total } : {}),
  );
}

/** @param {Server} server */
function outlook(server) {
  const { assessment, classes, fitted, learning, takes_phrases } = server;
  if (server.splits.length)
    return "The rows of a split class count for neither half until they are sorted.";
  if (assessment?.obstacle) return `It is unknown, since ${assessment.obstacle}.`;
  if (fitted && learning && !server.answers_needed) return "It is being worked out.";
  if (fitted)
    return `Answers to ${server.answers_needed || "a few"} more random questions will tell. Those are the ones without a suggestion.`;
  if (learning && classes.length > 1) return "The first model may be on its way.";
  const canName = takes_phrases && hasClasses({ server });
  const naming = canName ? ", or once you add them on the screen Classes" : "";
  const needed = controlOf({ server }).words.neededForModel;
  return `The model starts once ${needed}${naming}.`;
}

/** @param {Assessment} assessment @param {Point[]} history */
function known({ accuracy, low, high, unit }, history) {
  const shown = (value) => (unit ? value.toFixed(1) : `${value}`); // An amount comes rounded.
  const isWide = unit && high - low > WIDE;
  return [
    h(
      "p",
      { class: "figure" },
      isWide ? `${Math.floor(low)} to ${Math.ceil(high)}${unit}` : shown(accuracy) + unit,
    ),
    h(
      "p",
      {},
      isWide
        ? `That is a 90% interval, around ${Math.round(accuracy)}${unit}`
        : `90% interval ${shown(low)} to ${shown(high)}`,
    ),
    history.length > 1 && chart(history, unit),
  ];
}

/** @param {Assessment} assessment */
function basis({ basis }) {
  return basis.map((text) => note(`${text}.`));
}

/** The estimate and its interval against the number of answers.
 * @param {Point[]} history */
function chart(history, unit) {
  const [left, right, top, bottom] = [34, 252, 6, 72];
  const [first, last] = [history[0].labels, history.at(-1).labels];
  const tens = 10 * Math.floor(Math.min(...history.map(({ low }) => low)) / 10);
  const most = Math.max(...history.map(({ high }) => high));
  const [lowest, highest] = unit ? [Math.min(90, tens), 100] : [0, most || 1];
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const x = (labels) => left + ((right - left) * (labels - first)) / (last - first);
  const y = (value) => bottom - ((bottom - top) * (value - lowest)) / (highest - lowest);
  const points = (key) => history.map((point) => `${x(point.labels)},${y(point[key])}`);
  const text = (x, y, anchor, words) => h("text", { x, y, "text-anchor": anchor }, words);
  return h(
    "svg",
    {
      viewBox: "0 0 256 88",
      role: "img",
      "aria-label": `The estimate from ${first} to ${last} answers`,
    },
    h("polygon", { points: [...points("high"), ...points("low").reverse()].join(" ") }),
    h("polyline", { points: points("accuracy").join(" ") }),
    [highest, lowest].map((value) => [
      h("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      text(left - 4, y(value) + 4, "end", compact.format(value) + unit),
    ]),
    text(left, 85, "start", number(first)),
    text(right, 85, "end", `${number(last)} answers`),
  );
}

/** @param {Server} server */
export function countsView(server) {
  const { classes, counts } = server;
  const most = Math.max(1, ...classes.map(({ labeled, predicted }) => labeled + predicted));
  const row = ({ name, labeled, predicted }) =>
    h(
      "tr",
      { key: name, "--share": `${(100 * (labeled + predicted)) / most}%` },
      h("th", { scope: "row" }, breakable(name)),
      h("td", {}, link({ given: name }, number(labeled))),
      h("td", {}, link({ predicted: name }, number(predicted))),
    );
  const answered = (given, words) =>
    counts[given] > 0 && h("p", {}, link({ given }, `${number(counts[given])} ${words}`));
  const head = [controlOf({ server }).words.heading, "Labeled", "Predicted"].map((text) =>
    h("th", { scope: "col" }, text),
  );
  return h(
    "section",
    { id: "counts" },
    answered(SKIP, "skipped row(s)"),
    answered(NO_CLASS, "row(s) with none of these"),
    classes.length > 0 &&
      h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, classes.map(row))),
  );
}
