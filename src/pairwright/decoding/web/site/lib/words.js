// The rules of a model of words or of labels.

import { hasLetters, start } from "./characters.js";
import { Transform, place, runsOf } from "./transform.js";

export class Words extends Transform {
  /** The ways in which an input falls into parts, the coarsest first. */
  splitters = Array.from(this.task.splits_at, (separator) => {
    const pattern = separator === " " ? this.patterns.spaces : this.patterns.hyphen;
    return (text) => this.cutAt(text, Array.from(text.matchAll(pattern), place));
  });

  masked(text) {
    return text;
  }

  /** A model that copies passes on the letters and accents that it has never seen. */
  encode(text) {
    const { source, characters } = this;
    text = source.normalise(text);
    if (source.plain_spaces) text = characters.words(text).join(" ");
    text = characters.plain(text).replace(this.patterns.aside, "\ufffd");
    const unknown = this.unseen(text);
    const [placeholder = ""] = this.rules.placeholders.word;
    const spans = [];
    text = text.replace(runsOf(unknown), (run) => {
      if (placeholder) spans.push({ text: run, kind: "unseen", placeholder });
      return placeholder;
    });
    return this.toSource(text, spans, unknown);
  }

  /** The answer, if nothing is left that the network could go by, or copy. */
  withoutNetwork(text, source) {
    const isUnreadable = this.rules.placeholders.word
      ? !source.ids.length
      : source.ids.every((id) => id === this.rules.ids.unknown) ||
        (this.task.needs_letters && !hasLetters(source.text));
    if (!isUnreadable) return null;
    return { text: "", origin: "network", confidence: 0, doubts: ["nothing to read", ...this.unknownPieces(source)] };
  }

  isFaithful() {
    return true;
  }

  decode(source, tokens) {
    const { filled } = this.fill(source, this.spell(tokens));
    return { text: this.write(filled.map((item) => item.text ?? item)), doubts: [] };
  }

  /** For records, such as dates: why this input or its answer is suspect, if it is. */
  unlike(text, output) {
    const { source_layouts, source_words, target_layouts, date_order } = this.rules.records;
    if (source_layouts && !source_layouts.includes(this.#layout(text))) return "the input is unlike the examples";
    const words = source_words ? this.characters.findAll("letters", this.characters.caseFold(text)) : [];
    const unknown = words.find((word) => !source_words.includes(word));
    if (unknown) return `unknown word: ${start(unknown, 20)}`;
    if (target_layouts && !target_layouts.includes(this.#layout(output))) return "the answer is unlike the examples";
    if (date_order && !this.#isDate(output, date_order)) return "the answer is not a date that exists";
    return null;
  }

  /** Put the answers to an input's parts together. */
  join(segments) {
    const written = segments.filter(({ text }) => text);
    return written.map(({ separator, text }, index) => (index ? this.#between(separator) : "") + text).join("");
  }

  #between(separator) {
    if (this.target.kind === "symbol") return " ";
    separator = separator && (this.characters.strip(separator) || " ");
    return this.task.drops.includes(separator) ? "" : separator;
  }

  #isDate(text, order) {
    const [match] = text.matchAll(this.patterns.date);
    if (match?.[0] !== text) return false;
    const [year, month, day] = [..."ymd"].map((field) => Number(match[order.indexOf(field) + 1]));
    const date = new Date(Date.UTC(2000 + (year % 400), month - 1, day)); // the calendar repeats after 400 years
    return date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  }

  #layout(text) {
    text = text.replace(/\p{Nd}+/gu, (digits) => "9".repeat([...digits].length > 2 ? [...digits].length : 1));
    return this.characters.words(text.replace(this.patterns.letters, "a")).join(" ");
  }
}
