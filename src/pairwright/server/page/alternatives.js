// A line's alternatives, with their differences marked and long shared stretches left out.
import { $, element, percent } from "./common.js";

const CONTEXT = 8; // segments shown on each side of a difference: about four words and their spaces
const SHORT = 120; // characters that are shown whole
const ELLIPSIS = " … ";
const MAX_COMPARISONS = 1_000_000;

function segments(text, granularity) {
  if (granularity === "symbol" || !Intl.Segmenter) return text.split(/(\s+)/);
  return Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), ({ segment }) => segment);
}

// The places in `own` that differ from `other`, by their longest common subsequence. `gaps` has the text
// that `own` leaves out, by the place that follows it.
function differences(own, other) {
  const shorter = Math.min(own.length, other.length);
  let [start, tail] = [0, 0];
  while (start < shorter && own[start] === other[start]) start++;
  while (start + tail < shorter && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const [a, b] = [own.slice(start, own.length - tail), other.slice(start, other.length - tail)];
  const [changed, gaps] = [new Set(a.map((_, i) => start + i)), new Map()];
  if (a.length * b.length > MAX_COMPARISONS) return { changed, gaps };
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; j < b.length; ) {
    if (a[i] === b[j]) {
      changed.delete(start + i++);
      j++;
    } else if (i < a.length && common[i + 1][j] >= common[i][j + 1]) {
      i++;
    } else {
      gaps.set(start + i, (gaps.get(start + i) ?? "") + b[j++]);
    }
  }
  // A space between two changed words belongs to the change.
  own.forEach((part, i) => !part.trim() && changed.has(i - 1) && changed.has(i + 1) && changed.add(i));
  return { changed, gaps: new Map([...gaps].filter(([i]) => !changed.has(i - 1) && !changed.has(i))) };
}

function leftOut(text) {
  const [, before, words, after] = text.match(/^(\s*)(.*?)(\s*)$/s);
  return [before, element("del", { title: "Left out" }, words), after];
}

// `focus` holds the places to keep in view if the text is long.
function marked(parts, { changed, gaps }, focus) {
  const around = Array.from({ length: 2 * CONTEXT + 1 }, (_, i) => i - CONTEXT);
  const near = new Set([...new Set(focus)].flatMap((place) => around.map((offset) => place + offset)));
  const whole = !focus.length || parts.join("").length <= SHORT;
  const nodes = [];
  for (let i = 0; i <= parts.length; i++) {
    if (gaps.has(i)) nodes.push(...leftOut(gaps.get(i)));
    if (i === parts.length) break;
    if (changed.has(i)) {
      if (!changed.has(i - 1)) nodes.push(element("mark"));
      nodes.at(-1).append(parts[i]);
    } else if (whole || near.has(i) || (near.has(i - 3) && near.has(i + 3))) {
      nodes.push(parts[i]);
    } else if (nodes.at(-1) !== ELLIPSIS) {
      nodes.push(ELLIPSIS);
    }
  }
  return nodes;
}

export function showAlternatives(answers, shown, task, choose) {
  const spaced = answers.some(({ text }) => /\s/.test(text));
  const granularity = task === "sentences" ? "word" : spaced ? "symbol" : "grapheme";
  const [best, ...others] = answers.map(({ text }) => segments(text, granularity));
  const places = ({ changed, gaps }) => [...changed, ...gaps.keys()];
  const contested = others.flatMap((other) => places(differences(best, other)));
  const texts = [
    marked(best, { changed: new Set(), gaps: new Map() }, contested),
    ...others.map((other) => {
      const found = differences(other, best);
      return marked(other, found, places(found));
    }),
  ];
  const choices = answers.map((answer, rank) => {
    const checked = answer.text === shown.text;
    const sureness = answer.origin === "network" ? percent(answer.confidence) : answer.origin;
    return element(
      "label",
      { className: "choice" },
      element("input", { type: "radio", name: "choice", checked, onchange: () => choose(answer) }),
      element("span", { className: "text", dir: "auto" }, ...texts[rank]),
      element("span", { className: "quiet" }, sureness),
    );
  });
  $("alternatives").replaceChildren(...choices);
}
