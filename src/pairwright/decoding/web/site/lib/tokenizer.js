// One side's tokens, and the tags.

import { isLower, isUpper } from "./characters.js";

export class Tokenizer {
  constructor(rules, unknown, characters) {
    Object.assign(this, rules, { unknown, characters });
    this.ids = new Map(rules.pieces.map((piece, id) => [piece, id]));
    this.ids.delete(""); // the reserved ones
  }

  normalise(text) {
    const { characters } = this;
    if (this.capitalised && (isLower(text) || isUpper(text))) {
      text = text.replace(characters.patterns.name_part, (part) => characters.capitalise(part));
    }
    if (this.case) text = this.case === "lower" ? text.toLowerCase() : text.toUpperCase();
    return this.form ? characters.normalize(this.form, text) : text;
  }

  split(text) {
    text = this.normalise(text);
    if (this.kind === "label") return [text];
    if (this.kind === "char") return [...text];
    if (this.kind === "symbol") return this.characters.words(text);
    const words = this.plain_spaces ? this.characters.words(text) : text.split(" ");
    if (this.kind === "word") return words.flatMap((word) => this.characters.findAll("word_token", ` ${word}`));
    return words.flatMap((word) => this.#subwords(word));
  }

  encode(text) {
    return this.split(text).map((piece) => this.ids.get(piece) ?? this.unknown);
  }

  join(pieces) {
    if (this.kind === "label") return pieces[0] ?? "";
    if (this.kind === "symbol") return this.compose(pieces.filter(Boolean).join(" "));
    return this.compose(this.kind === "char" ? pieces.join("") : pieces.join("").replace(/^ /, ""));
  }

  compose(text) {
    return this.form === "NFD" ? this.characters.normalize("NFC", text) : text;
  }

  /** Byte-pair encoding: pieces are listed in the order of their merges. */
  #subwords(word) {
    const pieces = [" ", ...word];
    if (word.includes("▁")) return pieces; // SentencePiece's own sign for a space
    const rank = (index) => this.ids.get(pieces[index] + pieces[index + 1]) ?? Infinity;
    const ranks = pieces.slice(1).map((_, index) => rank(index));
    for (;;) {
      const best = ranks.reduce((least, each, index) => (each < ranks[least] ? index : least), 0);
      if (!Number.isFinite(ranks[best])) return pieces;
      pieces.splice(best, 2, pieces[best] + pieces[best + 1]);
      ranks.splice(best, 1);
      for (const index of [best - 1, best]) if (index in ranks) ranks[index] = rank(index);
    }
  }
}

export class Tags {
  constructor(rules, characters) {
    Object.assign(this, rules, { characters });
    this.places = new Map(rules.places);
    this.precedes = new Set(rules.precedes.map(String));
  }

  /** The places in `names` of the known tags, in the order of training, and the unknown tags. */
  read(cell) {
    const [known, unknown] = [[], []];
    for (const tag of this.characters.findAll("tag", cell)) {
      const place = this.places.get(tag) ?? this.places.get(tag.toLowerCase());
      if (place === undefined) unknown.push(tag);
      else known.push(place);
    }
    return { known: this.#inOrder(known), unknown };
  }

  /** A tag moves only behind those that it always followed. */
  #inOrder(places) {
    if (places.length > this.most_ordered) return places;
    const [left, ordered] = [[...places], []];
    while (left.length) {
      const free = left.findIndex((tag) => !left.some((other) => this.precedes.has(`${other},${tag}`)));
      ordered.push(...left.splice(Math.max(free, 0), 1));
    }
    return ordered;
  }
}
