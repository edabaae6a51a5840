// The rules of a model of sentences. Two differ from Python's, which has sentencex and the network's attention:
// where a sentence ends, and where a span goes that has no placeholder in the output.

import { hasLetters, isLower } from "./characters.js";
import { Spelling } from "./spelling.js";
import { Transform, place, runsOf } from "./transform.js";

const FIRST_ASIDE = 0xf0000; // while a text is worked on, each span is one character from here on
const ABBREVIATION = /(?<![\p{L}\p{N}])(\p{Lu}\p{Ll}{0,2}|\p{L}|\d{1,2})\.\s*$/u;
const isSpan = (item) => typeof item !== "string";

export class Sentences extends Transform {
  spelling = new Spelling(this.rules.spelling, this.characters, this.source);
  splitters = [(text) => this.#lines(text), ...(this.task.splits_sentences ? [(text) => this.#sentences(text)] : [])];

  /** Of the same length, with the characters of each span hidden: no sentence ends inside an address or a tag. */
  masked(text, word = "X") {
    return this.#replaceSpans("any_span", text, (span) => {
      if (!this.rules.kinds[span.kind].exact || !this.characters.strip(span.text)) return span.text;
      return (this.#hasPlaceholder(span) ? word : "\0").repeat(span.text.length);
    });
  }

  encode(given) {
    const { characters, patterns, spelling } = this;
    const spans = [];
    const aside = (text, kind) => String.fromCodePoint(FIRST_ASIDE + spans.push({ text, kind }) - 1);
    const invisible = (char, at, text) => (characters.known.has(char) || this.#joinsEmoji(text, at) ? char : "");

    let text = characters.normalize("NFC", given).replace(patterns.invisible, invisible);
    let hasNumbers = false;
    text = this.#replaceSpans("span", text, ({ text, kind }) => {
      hasNumbers ||= kind === "integer";
      return kind === "integer" ? text : aside(text, kind);
    });
    const style = spelling.style(text);
    if (style) text = spelling.recase(text, style);
    if (hasNumbers)
      text = text.replace(patterns.integer, (number) =>
        spelling.known.has(number) ? number : aside(number, "integer"),
      );
    text = replaceMatches(text, spelling.findNames(text), ([name]) => aside(name, "name"));

    if (!characters.areKnown(this.source.normalise(text))) text = characters.plain(text);
    const unknown = this.unseen(text);
    const runs = runsOf(unknown);
    // A word with such a letter goes through whole, and a sign is no part of the sentence.
    text = text.replace(patterns.word, (word) => (word.search(runs) < 0 ? word : aside(word, "unseen")));
    text = text.replace(runs, (run) => aside(run, /^[\p{L}\p{N}]+$/u.test(run) ? "unseen" : "sign"));
    return { ...this.toSource(...this.#withPlaceholders(text, spans), unknown), capitals: style === "upper" };
  }

  /** The answer, if there is no letter outside the spans, and no number of a kind that the pairs rewrite. */
  withoutNetwork(text, source) {
    if (
      hasLetters(source.text) ||
      this.#spans("any_span", text).some(({ kind }) => this.rules.kinds[kind].is_rewritten_number)
    ) {
      return null;
    }
    const unknown = source.spans.filter((span) => ["name", "unseen"].includes(span.kind) && hasLetters(span.text));
    const doubts = this.naming(
      "unknown word",
      unknown.map((span) => span.text),
    );
    return { text, origin: "unchanged", confidence: unknown.length ? 0.5 : 1, doubts };
  }

  /** Whether each placeholder is there as often as in the source, and printf's are in their order. */
  isFaithful(source, tokens) {
    if (!source.spans.length) return true;
    const written = this.spell(tokens).filter((piece) => this.rules.placeholders.all.includes(piece));
    const placed = source.spans.filter((span) => span.placeholder);
    if (`${written.toSorted()}` !== `${placed.map((span) => span.placeholder).sort()}`) return false;
    const ordered = placed.filter((span) => this.#keepsOrder(span)).map((span) => span.placeholder);
    return `${written.filter((piece) => ordered.includes(piece))}` === `${ordered}` || new Set(ordered).size < 2;
  }

  decode(source, tokens) {
    const pieces = this.spell(tokens);
    if (
      !source.spans.length &&
      !source.capitals &&
      !pieces.some((piece) => this.rules.placeholders.all.includes(piece))
    ) {
      const text = this.write(pieces);
      if (!this.#exact(this.#spans("span", text)).length) return { text, doubts: [] };
    }
    const { filled, left } = this.fill(
      source,
      this.target.kind === "symbol" ? pieces.map((piece) => ` ${piece}`) : pieces,
    );
    const padded = (span) => (this.#hasPlaceholder(span) ? [" ", span, " "] : [span]);
    const ordered = source.spans.filter((span) => this.#keepsOrder(span)); // printf takes its arguments in turn
    const own = filled.map((item) => (isSpan(item) ? item : item.replace(this.patterns.line_breaks, " ")));
    const isBlank = (item) => item !== undefined && !isSpan(item) && !item.trim();
    while (isBlank(own[0])) own.shift();
    while (isBlank(own.at(-1))) own.pop();
    if (own.length && !isSpan(own[0])) own[0] = own[0].trimStart();
    const items = [
      ...left.filter((span) => span.isFirst).flatMap(padded),
      ...own,
      ...left.filter((span) => !span.isFirst).flatMap(padded),
    ].map((item) => (isSpan(item) && this.#keepsOrder(item) ? ordered.shift() : item));

    let text = this.#write(items, source);
    if (this.#exact(this.#spans("span", text)).join("\0") !== this.#exact(source.spans).join("\0")) {
      // The network wrote something like a span, or wrote so close to one that it reads differently.
      text = this.#write(this.#setApart(items), source);
    }
    const wasMoved = left.some((span) => !span.isFirst && !span.isLast);
    return { text: text.replace(/^ +| +$/g, ""), doubts: wasMoved ? ["a tag, sign or name was moved to the end"] : [] };
  }

  unlike() {
    return null;
  }

  /** Put the answers to an input's parts together. Chinese and Japanese have no space between sentences. */
  join(segments) {
    const between = (before, separator) =>
      /[^ ]/.test(separator) ? separator : before.match(this.patterns.cjk_end) ? "" : separator || " ";
    return segments
      .map(({ separator, text }, index) => (index ? between(segments[index - 1].text, separator) : "") + text)
      .join("");
  }

  upper(text) {
    return (this.rules.dotted_capital_i ? text.replaceAll("i", "İ") : text).toUpperCase();
  }

  /** At line breaks, except those that only wrap a sentence. */
  #lines(text) {
    const masked = text.includes("\n") ? this.masked(text) : "";
    const ends = [...masked.matchAll(this.patterns.spaces)].filter((space) => {
      const [start, end] = place(space);
      const breaks = space[0].split("\n").length - 1;
      return breaks > 1 || (breaks && !(/[\p{L}\p{N},]/u.test(masked[start - 1]) && isLower(masked[end] ?? "")));
    });
    return this.cutAt(text, ends.map(place));
  }

  /** By Unicode's rules, except after what looks like an abbreviation or an ordinal. */
  #sentences(text) {
    const masked = this.masked(text).replaceAll("\n", " ");
    const ends = [];
    for (const { segment, index } of new Intl.Segmenter("en", { granularity: "sentence" }).segment(masked)) {
      // Tags and emoji between two sentences stay with the one that they touch.
      const end = index + segment.length + masked.slice(index + segment.length).match(/^(\0+(?=\s|$))?/)[0].length;
      if (!ABBREVIATION.test(segment)) ends.push([end, end]);
    }
    return this.cutAt(text, ends);
  }

  #spans(pattern, text) {
    if (text.search(this.patterns.sign_of_a_span) < 0) return [];
    const kind = (match) => Object.keys(this.rules.kinds).find((name) => match.groups[name] !== undefined);
    return Array.from(text.matchAll(this.patterns[pattern]), (match) =>
      Object.assign(match, { text: match[0], kind: kind(match) }),
    );
  }

  #replaceSpans(pattern, text, replace) {
    return replaceMatches(text, this.#spans(pattern, text), replace);
  }

  #exact(spans) {
    const exact = spans.filter(({ kind }) => this.rules.kinds[kind]?.exact);
    return exact.map(({ text }) => text.replace(/^[ \t]+|[ \t]+$/g, "")).sort();
  }

  #role({ kind }) {
    return this.rules.kinds[kind]?.role ?? (kind === "sign" ? "point" : "word");
  }

  #hasPlaceholder(span) {
    return ["word", "number"].includes(this.#role(span));
  }

  #keepsOrder({ text }) {
    return text.search(this.patterns.unnumbered_printf) === 0;
  }

  #joinsEmoji(text, at) {
    return "\u200d\ufe0f".includes(text[at]) && !/[\p{L}\p{Nl}\p{No}_]$/u.test(text.slice(Math.max(0, at - 2), at));
  }

  /** Equal spans share a placeholder. Where there are too few, unequal ones do too, and are told apart by order. */
  #withPlaceholders(draft, found) {
    const { characters } = this;
    const { word, number } = this.rules.placeholders;
    const supplies = { word: [...word] };
    supplies.number = number ? [...number] : supplies.word;
    const [given, spans] = [new Map(), []];
    let [text, ...rest] = draft.split(new RegExp(`(${this.patterns.aside.source})`, "u"));
    for (let index = 0; index < rest.length; index += 2) {
      const span = { ...found[rest[index].codePointAt(0) - FIRST_ASIDE], isFirst: !characters.strip(text) };
      const supply = supplies[this.#role(span)];
      if (supply?.length && !given.has(span.text)) {
        given.set(span.text, supply[0]);
        supply.push(supply.shift());
      }
      span.placeholder = given.get(span.text) ?? "";
      let after = rest[index + 1];
      // A point takes with it the white space that parts it from the words, and leaves those words apart.
      if (this.#role(span) === "point" && span.isFirst) {
        const [space] = characters.margins(after);
        [span.text, after] = [span.text + space, after.slice(space.length)];
      } else if (this.#role(span) === "point") {
        const [before, words, space] = characters.margins(text);
        [text, span.text] = [before + words, space + span.text];
        if (/^[\p{L}\p{N}]/u.test(after)) after = ` ${after}`;
      }
      spans.push({ ...span, at: text.length });
      text += span.placeholder + after;
    }
    return [text, spans.map((span) => ({ ...span, isLast: !characters.strip(text.slice(span.at)) }))];
  }

  #setApart(items) {
    const withoutSigns = (text) => {
      text = text.replace(this.patterns.emoji, "");
      while (text.search(this.patterns.signs) >= 0) text = text.replace(this.patterns.signs, "");
      return text;
    };
    const apart = [""];
    for (const item of items) {
      if (!isSpan(item)) apart.push(apart.pop() + item);
      else if (this.#role(item) === "markup" || item.kind === "line_break") apart.push(item, "");
      else apart.push(`${apart.pop()} `, item, " ");
    }
    return apart.map((item) => (isSpan(item) ? item : withoutSigns(item)));
  }

  #write(items, { capitals }) {
    const { characters } = this;
    const tidy = (text) => {
      text = this.target.compose(text.replace(/ {2,}/g, " "));
      return capitals ? this.upper(text) : text;
    };
    const stripStart = (text) => text.slice(characters.margins(text)[0].length);
    const stripEnd = (text) =>
      characters.strip(text) ? text.slice(0, text.length - characters.margins(text)[2].length) : "";
    let [written, own] = ["", ""];
    for (const item of items) {
      if (!isSpan(item)) {
        own += item;
        continue;
      }
      own = tidy(written ? own : stripStart(own));
      const text = capitals && ["name", "unseen"].includes(item.kind) ? this.upper(item.text) : item.text;
      if (characters.spaces.has(text[0]) || (!characters.strip(own) && characters.spaces.has(written.at(-1))))
        own = stripEnd(own);
      [written, own] = [written + own + text, ""];
    }
    return written + tidy(stripEnd(written ? own : stripStart(own)));
  }
}

function replaceMatches(text, matches, replace) {
  let [replaced, done] = ["", 0];
  for (const match of matches) {
    replaced += text.slice(done, match.index) + replace(match);
    done = place(match)[1];
  }
  return replaced + text.slice(done);
}
