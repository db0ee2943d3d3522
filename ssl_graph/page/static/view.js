// The one function that draws the state.

import { h } from "./dom.js";
import { screensOf } from "./state.js";
import { answerView } from "./view-answer.js";
import { classesView, splitDialog, teamView } from "./view-editing.js";
import { button, kbd, link, note, number } from "./view-parts.js";
import { neighborsView, reviewView } from "./view-review.js";
import { sharesView } from "./view-shares.js";
import { countsView, estimateView } from "./view-side.js";
import { themesView } from "./view-themes.js";
import { votersView } from "./view-voters.js";

const VIEWS = {
  answer: answerView,
  review: reviewView,
  themes: themesView,
  classes: classesView,
  shares: sharesView,
  voters: votersView,
  team: teamView,
};

/** @param {State} s */
export function view(s) {
  const { server, screen, dialog } = s;
  const inert = Boolean(dialog || s.splitting);
  const alert = h("p", { id: "alert", role: "alert", hidden: !s.alert }, s.alert);
  if (!server || s.loading) return [loadingView(s), alert];
  const side = [
    screen === "review" && neighborsView(s),
    estimateView(server),
    screen === "answer" && countsView(server),
  ];
  return [
    header(s, inert),
    h("main", { id: "main", key: screen, class: screen, tabindex: -1, inert }, VIEWS[screen](s)),
    h("aside", { "aria-label": "The model", inert }, side),
    footer(s, inert),
    alert,
    ...(dialog ? [dialogView(dialog)] : []),
    ...(s.splitting ? [splitDialog(s)] : []),
  ];
}

/** @param {State} s */
function header(s, inert) {
  const { server, screen, downloading } = s;
  const tab = ([name, title]) =>
    h("a", { href: `#${name}`, "aria-current": name === screen ? "page" : null }, title);
  const download = (path, file, title) => {
    const isBusy = downloading.includes(path);
    const about = {
      id: `get-${path}`,
      disabled: isBusy || !server.fitted,
      "aria-label": `Download the ${path}`,
    };
    return button({ type: "download", path, file }, about, isBusy ? "Preparing…" : `↓ ${title}`);
  };
  return h(
    "header",
    { inert },
    h("h1", { class: "name" }, server.name),
    h("nav", { "aria-label": "Screens" }, screensOf(s).map(tab)),
    h(
      "p",
      { id: "progress", class: "muted" },
      server.person && `${server.person} · `,
      link({ only: "labeled" }, number(server.labeled)),
      " of ",
      link({}, number(server.rows)),
      " labeled",
    ),
    !server.person &&
      h(
        "div",
        { class: "row" },
        download("predictions", "predictions.csv", "Predictions"),
        server.table && download("table", server.table, "Table"),
        download("model", "model.zip", "Model"),
      ),
  );
}

/** @param {State} s */
function status({ trouble, pending, said, ticked }) {
  if (trouble === "refused") return "Not connected: this address is no longer valid";
  if (trouble && pending) return `Not reachable. Still trying to save ${pending.what}`;
  if (trouble)
    return "Not reachable. Your answers so far are saved, and the page goes on when the server is back at this address. If it prints another, open that";
  if (pending)
    return `${{ undo: "Undoing", redo: "Redoing" }[pending.path] ?? "Saving"} ${pending.what}…`;
  const ticks = ticked.map(({ name }) => name).join(", ");
  return [said, ticks && `Ticked “${ticks}”, not saved yet`].filter(Boolean).join(". ");
}

/** @param {State} s */
function footer(s, inert) {
  const { undo, redo } = s.server;
  const isSaving =
    Boolean(s.held) || ["answer", "review", "class", "rule"].includes(s.pending?.path);
  const reverse = (path, title, what, key) =>
    button(
      { type: "reverse", path },
      { id: path, disabled: !what, title: what },
      h("span", { class: "name" }, title, what && h("span", { class: "what" }, ` ${what}`)),
      kbd(key),
    );
  return h(
    "footer",
    { inert, class: s.trouble ? "trouble" : null },
    reverse(
      "undo",
      "Undo",
      isSaving ? (s.pending?.what ?? `“${s.held.name}”`) : undo?.what,
      s.screen === "answer" ? "←" : "Ctrl+Z",
    ),
    redo && reverse("redo", "Redo", redo.what, "Ctrl+Y"),
    h("p", { id: "status", role: "status", title: status(s) }, status(s)),
  );
}

/** @param {State["dialog"]} dialog */
function dialogView({ text, verb }) {
  return h(
    "div",
    { id: "dialog", role: "alertdialog", "aria-modal": true, "aria-labelledby": "asked" },
    h("p", { id: "asked" }, text),
    h(
      "div",
      { class: "row" },
      button({ type: "agree" }, { id: "agree", class: "primary" }, verb),
      button({ type: "decline" }, { id: "decline" }, "Cancel"),
    ),
  );
}

/** @param {State} s */
function loadingView({ loading, trouble, pending }) {
  const { lines = [], done = 0, total = 0 } = loading ?? {};
  return h(
    "main",
    { id: "loading", class: "alone" },
    h("h1", {}, trouble ? "The server is not reachable" : "Reading your data"),
    h("progress", { "aria-label": "Progress", ...(done < total && { max: total, value: done }) }),
    total > 0 && note(`${number(done)} of ${number(total)} rows are embedded. This is done once.`),
    pending && note(`Then ${pending.what} will be saved.`),
    h("pre", {}, lines.join("\n")),
  );
}
