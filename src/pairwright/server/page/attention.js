// The attention map: a row for each piece of the answer, a column for each piece of the input.
import { $, direction, element, percent } from "./common.js";

const MAX_CELLS = 15000;
const SPACED_LETTER = "(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{M}\\p{N}]";
const [STARTS_IN_WORD, ENDS_IN_WORD] = [`^${SPACED_LETTER}`, `${SPACED_LETTER}$`].map((source) => RegExp(source, "u"));

// Each label with the word that it is part of. Labels of whole words, letters or symbols are each on their own;
// in running text, a label that starts a word starts with a space.
function pieces(labels) {
  const isText = labels.some((label) => label.startsWith(" "));
  const words = [];
  labels.forEach((label, i) => {
    if (isText && i && ENDS_IN_WORD.test(labels[i - 1]) && STARTS_IN_WORD.test(label)) words.at(-1).push(label);
    else words.push([label]);
  });
  return words.flatMap((word) =>
    word.map((label, i) => ({
      text: label.trim() || "␣",
      upright: !isText && label.length <= 2,
      word: word.join("").trim(),
      className: [word.length > 1 && "piece", i === 0 && "first", i === word.length - 1 && "last"].filter(Boolean).join(" "),
    })),
  );
}

function heading({ text, upright, word, className }, scope) {
  const label = element("bdi", { className: upright ? "" : "long" }, text);
  return element("th", { scope, className, title: word }, label);
}

function whyNoMap(answer, model) {
  if (!model.attention) return "This model has no attention: it reads its input into one fixed-size state.";
  if (answer.origin !== "network") return "The network did not write this answer, so there is no attention to show.";
  return "This line is too long to draw. Put each sentence on a line of its own.";
}

export function showAttention(answer, input, model) {
  const map = answer.attention;
  $("map").hidden = !map?.source.length || map.source.length * map.target.length > MAX_CELLS;
  if ($("map").hidden) {
    $("map-note").textContent = whyNoMap(answer, model);
    return;
  }
  const [sources, targets] = [pieces(map.source), pieces(map.target)];
  const rows = targets.map((target, row) => {
    const cells = map.weights[row].map((weight, column) => {
      const cell = element("td", { title: `${sources[column].text} → ${target.text}: ${percent(weight)}` });
      cell.style.setProperty("--weight", percent(weight));
      return cell;
    });
    return element("tr", {}, heading(target, "row"), ...cells);
  });
  const head = element("tr", {}, element("td"), ...sources.map((source) => heading(source, "col")));
  $("map").dir = direction(input);
  $("map").replaceChildren(element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows)));
  const bars = $("map").querySelector(".piece") ? " A bar joins the pieces of one word." : "";
  $("map-note").textContent = `Each row shows which parts of the input led to that part of the answer.${bars}`;
}
