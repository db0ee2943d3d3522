import { NO_CLASS, SKIP } from "./actions.js";
import { choices, keyOfNone } from "./answer.js";
import { h } from "./dom.js";
import { controlOf, hasClasses } from "./tasks/index.js";
import {
  button,
  choiceList,
  classField,
  hints,
  kbd,
  link,
  note,
  number,
  stage,
} from "./view-parts.js";

const WHY = {
  typical: "This is a typical row. Choose what fits it, or type a new name to add one.",
  random: "This row was drawn at random to measure the accuracy, so it has no suggestion.",
  doubtful: "The model is unsure of rows like this one.",
  contested: "A voter and the model disagree on this row.",
  sought: "This row is likely to be of the class that you are looking for.",
  rare: "This row may be of a class that has few rows so far.",
  unfamiliar: "This row is unlike any labeled one, and may be of a new class.",
};

/** @param {State} s */
export function answerView(s) {
  const { question, server } = s;
  if (!question) return finished(server);
  const { words } = controlOf(s);
  const why = { ...WHY, ...words.why };
  const choose = { type: "choose", id: question.id };
  const other = (name, title, key) =>
    button(
      { ...choose, choice: { name } },
      { id: name === SKIP ? "skip" : "none" },
      title,
      kbd(key),
    );
  const digits = choices(s).flatMap(({ key }) => (key?.length === 1 ? [key] : []));
  // The question was planned before the latest answers.
  const isSureByNow = question.reason === "doubtful" && question.likely[0]?.[1] >= 0.9;
  const isOld = !s.pending && s.askedBy === server.instance && server.question?.id !== question.id;
  return [
    isOld
      ? h(
          "p",
          { id: "why", class: "warning" },
          "Out of date: this row has been answered elsewhere. ",
          button({ type: "next" }, {}, "Next question"),
        )
      : h(
          "p",
          { id: "why", class: "muted" },
          (!isSureByNow && why[question.reason]) || "Choose what fits this row.",
          !server.classes.length &&
            hasClasses(s) && [
              " Or ",
              h("a", { href: "#themes" }, "see the data’s themes"),
              " first.",
            ],
        ),
    stage(s, question),
    h(
      "div",
      { id: "choosing", "data-control": server.control },
      classField(s, words.typing, true),
      choiceList(s, choices(s), choose, new Map([...question.likely].reverse())),
      controlOf(s).answerButtons(s),
      h(
        "div",
        { class: "row" },
        other(SKIP, "Skip", "→"),
        server.other_answers.includes(NO_CLASS) && other(NO_CLASS, "None of these", keyOfNone(s)),
      ),
    ),
    hints(
      digits.length > 0 && [digits.length > 1 ? "Digits" : digits[0], words.digitDoes],
      ["/", `type a ${words.typed}`],
      words.markedHint,
      ["Space", question.media === "audio" ? "play" : "scroll"],
      ["[ ]", "screens"],
    ),
  ];
}

/** @param {Server} server */
function finished({ counts, person }) {
  const left = (filters, count, words) =>
    count > 0 && h("p", {}, link(filters, `${number(count)} ${words}`));
  return h(
    "section",
    { class: "alone", id: "finished" },
    h("h2", {}, "No question is left"),
    left({ given: SKIP }, counts[SKIP], "skipped row(s) have no label yet."),
    left({ only: "disputed" }, counts.disputed, "disputed row(s) wait to be settled."),
    !person && note("You can download the predictions and the model at the top."),
  );
}
