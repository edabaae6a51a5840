// From text to tokens and back: what models of words and of sentences have in common.
//
// A source is a text as the network reads it: { text, ids, spans, unknown }. A span, { text, kind, placeholder }, is
// what was set aside. A segment, { separator, text }, is a part of an input with what stood before it.

import { Characters, distinct, naming } from "./characters.js";
import { Tags, Tokenizer } from "./tokenizer.js";

export class Transform {
  constructor(rules) {
    this.rules = rules;
    this.task = rules.task;
    this.characters = new Characters(rules);
    this.patterns = this.characters.patterns;
    this.source = new Tokenizer(rules.source, rules.ids.unknown, this.characters);
    this.target = new Tokenizer(rules.target, rules.ids.unknown, this.characters);
    this.tags = new Tags(rules.tags, this.characters);
  }

  /** What the encoder reads. */
  frame(ids, tags) {
    const { ids: reserved, start_mark, reverse_source } = this.rules;
    return [
      ...(start_mark ? [reserved.start] : []),
      ...tags,
      ...(reverse_source ? ids.toReversed() : ids),
      reserved.end,
    ];
  }

  naming(kind, names) {
    return naming(kind, names, this.rules.limits.named);
  }

  unknownPieces(source) {
    const { kind } = this.source;
    return this.naming(`unknown ${kind === "word" || kind === "symbol" ? kind : "character"}`, source.unknown);
  }

  /** The characters that the source has no token for. */
  unseen(text) {
    const { source, characters } = this;
    if (!["char", "subword"].includes(source.kind) || characters.areKnown(source.normalise(text))) return [];
    return distinct(text).filter((char) => {
      if (char.match(this.patterns.aside) || (characters.spaces.has(char) && source.plain_spaces)) return false;
      return !source.ids.has(char) && ![...source.normalise(char)].every((part) => source.ids.has(part));
    });
  }

  toSource(text, spans, unknown) {
    const { source } = this;
    if (source.kind === "word" || source.kind === "symbol") {
      unknown = source.split(text).flatMap((piece) => (source.ids.has(piece) ? [] : this.characters.strip(piece)));
    }
    return { text, ids: source.encode(text), spans, unknown };
  }

  /** The output's pieces, placeholders included. */
  spell(tokens) {
    return tokens.map((id) =>
      id === this.rules.ids.unknown ? this.rules.placeholders.unseen : this.target.pieces[id],
    );
  }

  /** The pieces with each placeholder's span in its place, and the spans that are left. A surplus one is dropped. */
  fill(source, pieces) {
    const left = [...source.spans];
    const filled = pieces.map((piece) => {
      if (!this.rules.placeholders.all.includes(piece)) return piece;
      const index = left.findIndex((span) => span.placeholder === piece);
      return index < 0 ? "" : left.splice(index, 1)[0];
    });
    return { filled, left };
  }

  write(pieces) {
    return this.characters.strip(this.target.join(pieces).replace(this.patterns.line_breaks, " "));
  }

  /** A text of too many `tokens`, in parts of about half the most, at a space or another separator where one is near. */
  cut(text, tokens) {
    const count = Math.ceil((2 * tokens) / this.task.longest_source);
    const { spaces, tables } = this.characters;
    const masked = [...this.masked(text, "\0")];
    const size = Math.ceil(masked.length / count);
    const find = (from, to, step, test) => {
      for (let index = from; index !== to; index += step) if (test(masked[index])) return index;
    };
    const cuts = [];
    for (let start = 0; masked.length - start > Math.floor((size * 5) / 4);) {
      const near = (test) => find(start + size, start + Math.floor(size / 2), -1, test);
      const at = near((char) => spaces.has(char)) ?? near((char) => tables.cut_at.includes(char));
      const free = find(start + size, Math.min(start + 2 * size, masked.length), 1, (char) =>
        char.match(this.patterns.may_start_a_part),
      );
      if (at && at + 1 < masked.length) {
        cuts.push(spaces.has(masked[at]) || this.task.kind !== "sentences" ? [at, at + 1] : [at + 1, at + 1]);
      } else if (free !== undefined || masked[start + size] !== "\0") {
        cuts.push([free ?? start + size, free ?? start + size]);
      } else {
        start += size; // all within one span
        continue;
      }
      start = cuts.at(-1)[1];
    }
    const offsets = [0];
    for (const char of masked) offsets.push(offsets.at(-1) + char.length);
    return this.cutAt(
      text,
      cuts.map((cut) => cut.map((index) => offsets[index])),
    );
  }

  /** The segments between these [start, end] places. */
  cutAt(text, separators) {
    const segments = [];
    let [separator, done] = ["", 0];
    for (const [start, end] of [...separators, [text.length, text.length]]) {
      const [before, piece, after] = this.characters.margins(text.slice(done, start));
      if (piece) segments.push({ separator: separator + before, text: piece });
      separator = (piece ? after : separator + before) + text.slice(start, end);
      done = end;
    }
    return segments;
  }
}

export const place = (match) => [match.index, match.index + match[0].length];

export const runsOf = (chars) =>
  new RegExp(`[${chars.map((char) => `\\u{${char.codePointAt(0).toString(16)}}`).join("")}]+`, "gu");
