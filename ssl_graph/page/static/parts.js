// What the screens share. Whatever comes from the data goes into the page as text, never as markup.

const token = new URLSearchParams(location.search).get("token") ?? "";

export const $ = (id) => document.getElementById(id);
export const number = (count) => count.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function address(path, query = {}) {
  return `api/${path}?${new URLSearchParams({ ...query, token })}`;
}

/** Rejects with the server's reason, or with `gone` set if nothing answered. */
export async function request(path, query, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(address(path, query), options).catch(() => {
    throw Object.assign(new Error("The server is gone."), { gone: true });
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(refusal.error);
}

export const get = async (path, query) => (await request(path, query)).json();

/** A row's image, clip, text and cells. */
export function content(row, side) {
  const src = row.media && address("media", { id: row.id, side });
  const cell = ([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value));
  return [
    row.media === "image" && make("img", { src, alt: row.id, loading: side < 500 ? "lazy" : "eager" }),
    row.media === "audio" && make("audio", { src, controls: true, preload: "none", tabIndex: -1 }),
    row.text !== undefined && make("p", { className: "text", dir: "auto" }, row.text || "(no text)"),
    row.cells?.length > 0 && make("dl", { className: "cells" }, ...row.cells.map(cell)),
  ].filter(Boolean);
}

export function nameOf({ id }, isShort = false) {
  const name = isShort ? id.split("/").at(-1) : id;
  return make("p", { className: "name", title: id }, /^\d+$/.test(id) ? `Row ${id}` : name);
}

export function togglePlay(within) {
  const audio = within?.querySelector("audio");
  if (audio) audio.paused ? audio.play().catch(() => {}) : audio.pause();
  return Boolean(audio);
}

const folded = (text) => text.toLowerCase().replace(/[\s_]+/g, " ").trim();

/** The names that hold every typed word: an equal one first, then those that start so. */
export function matching(names, typed) {
  const wanted = folded(typed);
  const rank = (name) => (folded(name) === wanted ? 0 : folded(name).startsWith(wanted) ? 1 : 2);
  const found = names.filter((name) => wanted.split(" ").every((word) => folded(name).includes(word)));
  return { found: found.sort((a, b) => rank(a) - rank(b)), isNew: !found.some((name) => rank(name) === 0) };
}
