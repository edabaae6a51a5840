// Text as Python sees it: counted in code points, with its white space and its letter cases.

export const size = (text) => text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
export const start = (text, count) => [...text.slice(0, 2 * count)].slice(0, count).join("");
export const distinct = (items) => [...new Set(items)];
export const hasLetters = (text) => /\p{L}/u.test(text);
export const isLower = (text) => /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text);
export const isUpper = (text) => /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);
const hex = (char, digits) => char.codePointAt(0).toString(16).padStart(digits, "0");

export class Characters {
  constructor({ patterns, characters }) {
    // Each is global, so use it with `match`, `matchAll`, `replace`, `search` and `split`, which keep no state.
    this.patterns = Object.fromEntries(Object.entries(patterns).map(([name, text]) => [name, new RegExp(text, "gu")]));
    this.tables = characters;
    this.known = new Set(characters.known);
    this.spaces = new Set(characters.spaces);
  }

  findAll(name, text) {
    return text.match(this.patterns[name]) ?? [];
  }

  words(text) {
    return text.split(this.patterns.spaces).filter(Boolean);
  }

  /** The white space before, the text itself, and the white space after. */
  margins(text) {
    let [from, to] = [0, text.length];
    while (from < to && this.spaces.has(text[from])) from++;
    while (from < to && this.spaces.has(text[to - 1])) to--;
    return [text.slice(0, from), text.slice(from, to), text.slice(to)];
  }

  strip(text) {
    return this.margins(text)[1];
  }

  /** Normalising takes quadratic time on a run of combining characters, so absurd runs are cut up. */
  normalize(form, text) {
    const pieces = size(text) > this.tables.surely_quick ? text.split(this.patterns.long_run) : [text];
    return pieces.map((piece) => piece.normalize(form)).join("");
  }

  caseFold(text) {
    return Array.from(text, (char) => this.tables.folds[char] ?? char.toLowerCase()).join("");
  }

  title(char) {
    return this.tables.titles[char] ?? char.toUpperCase();
  }

  capitalise(word) {
    const [first] = word;
    return this.title(first) + word.toLowerCase().slice(first.toLowerCase().length);
  }

  areKnown(text) {
    return [...text].every((char) => this.known.has(char));
  }

  /** With each unknown character as its nearest known form, if it has one. */
  plain(text) {
    return Array.from(text, (char) => this.tables.nearest[char] ?? char).join("");
  }
}

/** A doubt that names the first few, such as `unknown tag: PRES`; none if there are none. */
export function naming(kind, names, most) {
  return names.length ? [`${kind}: ${distinct(names).slice(0, most).map(shown).join(" ")}`] : [];
}

function shown(name) {
  if (/^[\p{M}\p{C}\p{Z}]$/u.test(name)) return `U+${hex(name, 4).toUpperCase()}`;
  if (!/(?! )[\p{C}\p{Z}]/u.test(name)) return start(name, 20);
  const quote = name.includes("'") ? '"' : "'";
  return quote + start(name, 20).replace(/[^ -~]/gu, escaped) + quote;
}

function escaped(char) {
  if (char <= "\xff") return `\\x${hex(char, 2)}`;
  return char.length === 1 ? `\\u${hex(char, 4)}` : `\\U${hex(char, 8)}`;
}
