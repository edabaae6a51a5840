// The words that a model of sentences knows: their usual letter case, and what is therefore a name.

import { hasLetters, isLower, isUpper, size } from "./characters.js";

const startsUpper = ([first]) => isUpper(first);

export class Spelling {
  constructor(rules, characters, tokenizer) {
    Object.assign(this, rules, { characters, tokenizer });
    this.known = new Set(characters.words(rules.words));
    this.forms = new Map();
    for (const word of this.known) {
      const key = this.#key(word);
      this.forms.set(key, [...(this.forms.get(key) ?? []), word]);
    }
  }

  findNames(text) {
    const { characters } = this;
    const isNew = (word) => !this.known.has(word) && size(word) > 1;
    return [...text.matchAll(this.caseless ? characters.patterns.word : characters.patterns.capitalised)].filter(
      (match) => {
        if (!isNew(match[0]) || !(this.caseless || startsUpper(match[0]))) return false;
        const anyCase = this.caseless || this.#startsSentence(text, match.index);
        const keys = characters
          .findAll("word", match[0])
          .filter(isNew)
          .map((part) => this.#key(part));
        return keys.some((key) => !(anyCase && this.forms.has(key)) && this.#isName(key));
      },
    );
  }

  /** The text's style of capitals, if it is an unusual one. */
  style(text) {
    const style = this.#plainStyle(text);
    if (!this.unusual.includes(style)) return null;
    if (style !== "title") return style;
    // Names and German nouns have capitals too, so some of the words must be ones that usually have none.
    const words = this.characters.findAll("word", text).slice(1);
    const raised = words.filter((word) => startsUpper(word) && isLower(this.#usual(word, style)));
    return raised.length >= (words.some(isLower) ? 2 : 1) ? style : null;
  }

  recase(text, style) {
    const { characters } = this;
    text = text.replace(characters.patterns.word, (word) => this.#usual(word, style));
    if (!this.starts_with_capital) return text;
    return text.replace(characters.patterns.first_letter, (_, before, letter) => before + characters.title(letter));
  }

  /** Of the forms that it may have, the one that the tokeniser knows best. */
  #usual(word, style) {
    const [key, lower, capitalised] = [this.#key(word), word.toLowerCase(), this.characters.capitalise(word)];
    let forms = this.forms.get(key);
    if (!forms && style !== "lower" && this.#isName(key)) return style === "title" ? word : capitalised;
    forms ??= style === "title" ? [word, lower] : [lower, capitalised];
    const pieces = (form) => this.tokenizer.split(form).length;
    return forms.reduce((best, form) => (pieces(form) < pieces(best) ? form : best));
  }

  #plainStyle(text) {
    if (isLower(text)) return "lower";
    if (isUpper(text))
      return [...text].filter(isUpper).length > Math.max(1, [...text].filter(hasLetters).length / 2) ? "upper" : null;
    const words = this.characters.words(text).filter(([first]) => hasLetters(first));
    const hasLongSmallWord = words.some((word) => isLower([...word][0]) && size(word) >= 5);
    return words.filter(startsUpper).length >= 2 && !hasLongSmallWord ? "title" : null;
  }

  /** An unknown word is related if it is a known one with an ending, or in a compound. */
  #isName(key) {
    const chars = [...key];
    const knows = (from, to) => this.forms.has(chars.slice(from, to).join(""));
    if (knows(0)) return this.names.includes("recased");
    let isRelated = [1, 2].some((cut) => chars.length - cut >= 5 && knows(0, -cut));
    for (let at = 3; at < Math.min(chars.length - 2, 40) && !isRelated; at++) {
      const knowsFirst = knows(0, at) || (at > 4 && knows(0, at - 1)); // a letter may link the two
      isRelated = knows(at) && (chars.length - at >= 6 || (knowsFirst && chars.length >= 8));
    }
    return this.names.includes(isRelated ? "related" : "new");
  }

  #startsSentence(text, at) {
    const chars = [...text.slice(Math.max(0, at - 10), at)];
    const before = this.characters.strip(chars.slice(-4).join(""));
    return (
      !before || this.before_a_capital.includes(before.at(-1)) || (chars.length <= 4 && !/[\p{L}\p{N}]/u.test(before))
    );
  }

  #key(word) {
    return this.characters.caseFold(word.toUpperCase()).replaceAll("\u0307", "");
  }
}
