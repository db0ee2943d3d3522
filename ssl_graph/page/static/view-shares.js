// The screen Shares: each class's share of all rows, and of each group of --by.

import { effect } from "./actions.js";
import { h } from "./dom.js";
import { cell, table } from "./view-editing.js";
import { button, link, note } from "./view-parts.js";

/** @param {State} s */
export const open = (s) => effect(s, "get", { path: "shares", event: { type: "polledShares" } });

/** @type {Handlers} */
export const handlers = {
  polledShares: (s, { value }) => value && Object.assign(s, { shares: value.sections }),
};

/** @param {State} s */
export function sharesView({ shares, server }) {
  if (!shares) return note("Loading…");
  const { Shares, Mean } = server.assessment?.words ?? {};
  const words = Shares ? `The shares ${Shares}` : Mean && `The mean ${Mean}`;
  return h(
    "div",
    { id: "shares", class: server.learning ? "old" : null },
    h("p", {}, words ? `${words}.` : "Nothing is known until there is a model."),
    shares.some(({ tables }) => tables.length) &&
      !server.person &&
      button({ type: "download", path: "shares.csv", file: "shares.csv" }, {}, "↓ shares.csv"),
    shares.map(section),
  );
}

/** @param {ShareSection} shown */
function section({ title, note: text, charts, tables }) {
  const figure = ({ caption, src }) =>
    h("figure", {}, h("figcaption", { class: "muted" }, caption), h("img", { src, alt: caption }));
  const row = (column, /** @type {string[]} */ [value, rows, answers, ...figures]) =>
    h(
      "tr",
      {},
      cell(value),
      cell(link({ column, value }, rows)),
      cell(link({ column, value, only: "random" }, answers)),
      figures.map((each) => cell(each)),
    );
  return h(
    "section",
    { key: title },
    h("h2", {}, title),
    text && note(text),
    h("div", { class: "charts" }, charts.map(figure)),
    tables.map(({ header, rows }) =>
      table(
        header,
        rows.map((cells) => row(header[0], cells)),
      ),
    ),
  );
}
