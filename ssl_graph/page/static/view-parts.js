// What the screens' views share.

import { h } from "./dom.js";
import { addressOf } from "./filters.js";
import { isCurrent, isTyped } from "./picker.js";
import { address } from "./server.js";
import { controlOf, hasClasses } from "./tasks/index.js";

export const number = (count) => count.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const note = (...text) => h("p", { class: "muted" }, ...text);
export const kindOf = (/** @type {State} */ s) => controlOf(s).words.noun;
/** A label's words without “as” or “with” and the quotes, for where no sentence stands around them. */
export const bare = (words) => words.replace(/^(as|with) |[“”]/g, "");
export const kbd = (key) => key && h("kbd", { "aria-hidden": true }, key);

export function button(click, attributes, ...content) {
  return h("button", { type: "button", on: { click }, ...attributes }, ...content);
}

/** To the rows that pass these filters.
 * @param {Filters} filters */
export const link = (filters, ...text) => h("a", { href: addressOf(filters) }, ...text);

/** Who has given a label, for this person to read.
 * @param {State} s */
export function whoIn({ server }, who) {
  if (who === (server.person || "(owner)")) return "you";
  return who.replace(/^\((?:the )?(.*)\)$/, "the $1");
}

/** Where a row's label comes from.
 * @param {State} s @param {Row} row */
export const givenBy = (s, { givers }) =>
  givers.length ? `given by ${givers.map((who) => whoIn(s, who)).join(", ")}` : "given";

/** A line of hints, each a key and what it does. */
export function hints(...pairs) {
  const shown = pairs
    .filter(Boolean)
    .map(([key, does]) => h("span", {}, h("kbd", {}, key), ` ${does}`));
  return h("p", { class: "hints muted" }, shown);
}

/** A row's image, clip, text and cells.
 * @param {State} s @param {Row} row */
export function content(s, row, isLarge = false) {
  const { id, title, media, text, cells } = row;
  const reason = Object.hasOwn(s.broken, id) && s.broken[id];
  const src = address("media", { id, side: isLarge ? 1600 : 320 });
  const image = { key: src, loading: isLarge ? "eager" : "lazy", src, alt: title };
  const spans = row.marks ?? (isLarge && s.telling?.id === id ? s.telling.spans : []);
  const cell = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", { dir: "auto" }, value));
  return [
    reason && h("p", { class: "warning" }, `This file cannot be shown: ${reason}`),
    !reason && media === "image" && h("img", { ...image, on: { error: { type: "unshown", id } } }),
    !reason && media === "audio" && clip(s, row),
    text !== undefined && h("p", { class: "text", dir: "auto" }, highlighted(text, spans)),
    cells?.length > 0 && h("dl", { class: "cells" }, cells.map(cell)),
  ];
}

/** A row, whole.
 * @param {State} s @param {Row} row */
export function stage(s, row, ...beside) {
  const isTold = s.telling?.id === row.id && s.telling.spans.length > 0;
  // Classes say by their names what is asked. A number needs the name of its column.
  const asked = s.server.asked || (!hasClasses(s) && s.server.target);
  return h(
    "div",
    { class: "stage" },
    asked && h("h2", { id: "asked", dir: "auto" }, asked),
    h(
      "section",
      {
        id: "question",
        "data-id": row.id,
        tabindex: -1,
        "aria-label": row.title,
        "aria-live": "polite",
      },
      content(s, row, true),
    ),
    h(
      "div",
      { class: "caption muted" },
      h("span", { class: "name", title: row.id }, row.title),
      isTold &&
        h(
          "span",
          { class: "name" },
          h("mark", {}, "Marked words"),
          ` speak for “${s.telling.name}”`,
        ),
      beside,
    ),
  );
}

function highlighted(text, spans) {
  if (!spans.length) return text || "(no text)";
  const letters = [...text];
  const cuts = [0, ...spans.flat(), letters.length];
  const pieces = cuts.slice(1).map((end, i) => letters.slice(cuts[i], end).join(""));
  return pieces.map((piece, i) => (i % 2 ? h("mark", {}, piece) : piece));
}

/** @param {State} s @param {Row} row */
function clip({ player }, { id, title }) {
  const { isPlaying = false, share = 0 } = player.id === id ? player : {};
  const about = {
    class: "play",
    "aria-label": `${isPlaying ? "Pause" : "Play"} ${title}`,
    "aria-pressed": isPlaying,
  };
  const seek = { click: { type: "play", id, isSeeking: true } };
  return h(
    "div",
    { class: "clip" },
    button({ type: "play", id }, about),
    h("progress", { max: 1, value: share, "aria-label": "Played so far", on: seek }),
  );
}

/** The field in which a class is typed.
 * @param {State} s */
export function classField({ picker }, placeholder, isOpen) {
  return h("input", {
    ...{
      id: "typed",
      value: picker.typed,
      placeholder,
      "aria-label": placeholder,
      maxlength: 1000,
    },
    ...{ role: "combobox", "aria-controls": "choices", "aria-expanded": isOpen, dir: "auto" },
    ...{ autocomplete: "off", autocapitalize: "off", spellcheck: "false" },
    "aria-activedescendant": isOpen && picker.marked >= 0 ? `choice-${picker.marked}` : null,
    on: { input: { type: "type" }, click: { type: "showOffers" } },
  });
}

/** @param {State} s @param {Choice[]} choices @param {Happening} click */
export function choiceList(s, choices, click, likely = new Map()) {
  const { marked, prompt, problem, isRejecting } = s.picker;
  const described = new Map(s.server.classes.map((each) => [each.name, each.description]));
  const isSent = (name) => name === (s.held?.name ?? s.pending?.body.label);
  const item = (/** @type {Choice} */ choice, i) => {
    const { name, key, isNew } = choice;
    const about = {
      key: `${isNew} ${name}`,
      id: `choice-${i}`,
      role: "option",
      "aria-selected": i === marked,
      "aria-checked": s.screen === "answer" ? controlOf(s).isTicked(s, name) : null,
    };
    return button(
      { ...click, choice, isOffer: true },
      {
        ...about,
        tabindex: -1,
        class: isSent(name) ? "sent" : null,
        "aria-keyshortcuts": key?.replace("Ctrl", "Control"),
      },
      kbd(key),
      h(
        "span",
        { class: "label", dir: "auto" },
        h(
          "span",
          { class: "class-name" },
          isRejecting && "Reject ",
          isNew ? `Add the ${kindOf(s)} “${name}”` : breakable(name),
        ),
        !isNew && described.get(name) && h("small", {}, described.get(name)),
      ),
      !isNew &&
        likely.get(name) >= 0.005 &&
        h("span", { class: "muted" }, percent(likely.get(name))),
    );
  };
  const remark = (isCurrent(s) && problem) || (prompt && `${prompt}. Choose what you meant.`);
  return [
    h("p", { id: "prompt", role: "alert", hidden: !remark }, remark),
    h(
      "div",
      {
        id: "choices",
        role: "listbox",
        "aria-label": "Classes",
        "aria-busy": isTyped(s) && !isCurrent(s),
      },
      choices.map(item),
    ),
  ];
}

export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, h("wbr")]);

/** The line of a card whose label the model doubts, with a button for the model's own.
 * @param {Row} row */
export function doubted({ id, likelier, doubt }, label) {
  const change = { type: "settle", id, choice: { name: likelier, isWhole: true } };
  return h(
    "p",
    { class: "verdict", dir: "auto" },
    `${label} `,
    h("span", {}, doubtInWords(doubt)),
    " ",
    button(change, {}, h("span", { class: "whole" }, `Save as “${likelier}”`)),
  );
}

export const doubtInWords = (doubt) => (doubt === "hard" ? "may well be right" : doubt);
