// Many rows at once: each predicted class, doubtful labels, strangers, and a search.

import { $, content, get, make, matching, nameOf, number, percent, togglePlay } from "./parts.js";

const EMPTY = {
  class: "No row is predicted to be of this class.",
  doubtful: "No label looks wrong.",
  strangers: "No row is far from all the labeled ones.",
  answers: "There are no answers yet.",
};

export const keys = "Arrows move, and Space selects (with Shift, all up to here). Enter confirms, and a letter starts a correction. Ctrl+Z undoes, and a full stop plays a clip.";

let page, rows = [], total = 0, selected = new Set(), at = 0, anchor = 0, loads = 0, options, timer, isSending = false;

/** In a list of predictions, a skipped row shows its prediction. */
const labelOf = (row) => (row.label === "skip" && /^(class:|strangers)/.test($("list").value) ? null : row.label);

const answers = () => [...page.state.classes.map((each) => each.name), "none of these"];

export function start(given) {
  page = given;
  $("list").onchange = () => load();
  $("search").oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(load, 200);
  };
  $("correction").oninput = ({ target, inputType }) => {
    // Completed in view, so that Backspace can turn it down.
    const typed = target.value;
    const [best] = matching(answers(), typed).found;
    if (inputType !== "insertText" || !best?.toLowerCase().startsWith(typed.toLowerCase())) return;
    target.value = typed + best.slice(typed.length);
    target.setSelectionRange(typed.length, best.length);
  };
  $("more").onclick = () => load(rows.length);
  $("all").onclick = selectAll;
  $("confirm").onclick = () => send();
}

export function show(state, isOpening) {
  const lists = [
    ...state.classes.map(({ name, predicted }) => [`class:${name}`, `Predicted: ${name}`, predicted]),
    ["doubtful", "Doubtful labels", state.lists.doubtful ?? 0],
    ["strangers", "Strangers", state.lists.strangers ?? 0],
    ["answers", "Your answers", state.lists.answers],
    ["all", "All rows", state.rows],
  ];
  // An open menu would close if it were drawn again.
  if (JSON.stringify(lists) !== options && (isOpening || document.activeElement !== $("list"))) {
    options = JSON.stringify(lists);
    const chosen = $("list").value || (state.fitted ? lists[0][0] : "all");
    $("list").replaceChildren(...lists.map(([value, title, count]) => new Option(`${title} (${number(count)})`, value)));
    $("list").value = lists.some(([value]) => value === chosen) ? chosen : "all";
    $("names").replaceChildren(...answers().map((name) => new Option(name)));
    isOpening ||= $("list").value !== chosen;
  }
  // The rows stay put while the model learns.
  if (isOpening) load(0, true);
}

async function load(start = 0, focus = false) {
  const [list, of] = $("list").value.split(/:(.*)/s);
  const query = $("search").value.trim();
  const mine = ++loads;
  const found = await get("rows", { list, of: of ?? "", query, start }).catch(page.fail);
  if (!found || mine !== loads) return;
  if (!start) [rows, selected, at, anchor] = [[], new Set(), 0, 0];
  const known = new Set(rows.map((row) => row.id));
  [rows, total] = [[...rows, ...found.rows.filter((row) => !known.has(row.id))], found.total];
  draw(query ? "Nothing here matches. Try the list of all rows." : EMPTY[list]);
  if (focus || start) move(start);
  else explain(rows[0]);
}

function card(row) {
  const [name, sure] = row.likely[0] ?? [];
  const label = labelOf(row);
  const note = label ? row.likelier && row.likelier !== label && ` or ${row.likelier}?` : name && ` ${percent(sure)}`;
  const verdict = make("p", { className: "verdict", dir: "auto" }, label ?? name, make("span", {}, note || (label ? " given" : "")));
  return make("div", { className: "card" }, ...content(row, 320), verdict, nameOf(row, true));
}

function draw(whenEmpty) {
  const cards = rows.map((row, i) =>
    Object.assign(card(row), {
      role: "option",
      tabIndex: i === at ? 0 : -1,
      onclick: (event) => event.target.tagName !== "AUDIO" && (move(i), select(event.shiftKey)),
    }),
  );
  $("cards").replaceChildren(...(cards.length ? cards : [make("p", { className: "muted" }, whenEmpty)]));
  $("more").hidden = rows.length >= total;
  paint();
}

function paint() {
  rows.forEach((row, i) => ($("cards").children[i].ariaSelected = selected.has(row)));
  $("count").textContent = `${selected.size ? `${selected.size} selected of ` : ""}${number(rows.length)} shown, ${number(total)} in all`;
  $("confirm").disabled = $("correction").disabled = $("all").disabled = !rows.length;
}

function move(index) {
  if (!rows.length) return explain();
  $("cards").children[at]?.setAttribute("tabindex", -1);
  at = Math.max(0, Math.min(index, rows.length - 1));
  Object.assign($("cards").children[at], { tabIndex: 0 }).focus();
  explain(rows[at]);
}

async function explain(row) {
  const detail = row && (await get("row", { id: row.id }).catch(page.fail));
  if (row !== rows[at]) return;
  if (!detail) return $("detail").replaceChildren();
  const likely = detail.likely.slice(0, 3).map(([name, sure]) => `${name} ${percent(sure)}`);
  $("detail").replaceChildren(
    make("h2", {}, "This row's nearest labeled ones"),
    make("p", { className: "muted" }, detail.label ? "" : likely.join(" · ")),
    make("div", { className: "neighbors" }, ...detail.neighbors.slice(0, 3).map((each) => card({ ...each, likelier: null }))),
  );
}

function select(isRange) {
  if (isRange) rows.slice(Math.min(anchor, at), Math.max(anchor, at) + 1).forEach((row) => selected.add(row));
  else if (!selected.delete(rows[at])) selected.add(rows[at]);
  anchor = at;
  paint();
}

function selectAll() {
  selected = new Set(selected.size === rows.length ? [] : rows);
  paint();
}

/** For the selected rows, or else the one in focus. Without a label, each keeps the class that it shows. */
async function send(label) {
  if (isSending) return;
  const chosen = selected.size ? [...selected] : rows.slice(at, at + 1);
  const labels = chosen.map((row) => [row.id, label ?? labelOf(row) ?? row.likely[0]?.[0]]);
  if (!labels.length || labels.some(([, name]) => !name)) return page.fail(new Error("Type a class for these rows."));
  if (!label && labels.some(([, name]) => ![...answers(), "skip"].includes(name))) {
    page.fail(new Error("The classes have changed. Please look again."));
    return load(0, true);
  }
  const what = `${chosen.length} row${chosen.length > 1 ? "s" : ""}${label ? ` as ${label}` : ""}`;
  const shown = Object.fromEntries(chosen.map((row) => [row.id, row.label]));
  isSending = true;
  const isSaved = await page.change("review", { labels: Object.fromEntries(labels), shown }, what);
  isSending = false;
  if (!isSaved) return load(0, true);
  $("correction").value = "";
  if (["all", "answers"].includes($("list").value)) chosen.forEach((row, i) => (row.label = labels[i][1]));
  else [rows, total] = [rows.filter((row) => !chosen.includes(row)), total - chosen.length];
  selected = new Set();
  if (!rows.length) return load(0, true);
  draw();
  move(at);
}

function correct(typed) {
  const { found, isNew } = matching(answers(), typed);
  if (!isNew) send(found[0]);
  else if (confirm(`Add the class “${typed}”?`)) send(typed);
}

/** Returns whether the key was taken. */
export function press({ key, target, shiftKey, repeat }) {
  if (target.matches("input, select")) {
    const typed = $("correction").value.trim();
    if (key === "Enter" && target === $("correction") && typed) correct(typed);
    else if (key === "Escape" || key === "Enter") move(at), ($("correction").value = "");
    else return false;
    return true;
  }
  const columns = getComputedStyle($("cards")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  if (step) move(at + step);
  else if (target.matches("button, a") && (key === " " || key === "Enter")) return false;
  else if (key === " " && rows.length) select(shiftKey);
  else if (key === "Enter") repeat || send();
  else if (key === "*") selectAll();
  else if (key === "Escape") selected.clear(), paint();
  else if (key === ".") togglePlay($("cards").children[at]);
  else if (key === "/") $("search").focus();
  else {
    if (key.length === 1) $("correction").focus();
    return false;
  }
  return true;
}
