// Reading an input: checking it, cutting it into parts, and looking each part up before the network gets it.
//
// A part is { separator, text, known, source }: its answers that need no network, and what the network is to read.

import { size } from "./characters.js";

/** An input that the model cannot take. */
export class Refusal extends Error {
  constructor(doubt, message) {
    super(message);
    this.doubt = doubt;
  }
}

export class Reader {
  constructor(transform, memory) {
    Object.assign(this, { transform, memory, task: transform.task, characters: transform.characters });
  }

  /** `wanted` is the number of answers, which what is known may not make up. */
  read(given, line, wanted) {
    const { transform, task } = this;
    const [text, cell] = this.#textAndTags(given, line);
    const [before, bare, after] = this.characters.margins(text);
    const item = { parts: [], tags: [], doubts: [], margins: task.kind === "sentences" ? [before, after] : ["", ""] };
    if (!bare) return item;

    const { known, unknown } = transform.tags.read(cell);
    const key = [...known.map((place) => transform.tags.names[place]), ...unknown].join(";");
    item.parts = this.#parts({ separator: "", text: bare }, key, transform.splitters, wanted);
    item.tags = known.map((place) => transform.source.pieces.length + place);
    if (item.parts.every((part) => part.known.length)) return item;

    item.tags = item.tags.slice(0, task.longest_source);
    item.doubts = transform.naming("unknown tag", unknown);
    if (transform.tags.required && !known.length) {
      const example = transform.tags.names.slice(0, 3).join(";");
      const advice = `Input ${line} has no ${unknown.length ? "known " : ""}tags. This model needs some, such as ${example}.`;
      throw new Refusal(item.doubts[0] ?? "no known tags", advice);
    }
    if (item.parts.length > 1 && task.kind !== "sentences" && !task.joins_parts) {
      item.parts.length = 1;
      item.doubts.push("length limit: only the start of the input was read");
    }
    return item;
  }

  #textAndTags(given, line) {
    const { tags, source, rules } = this.transform;
    if (typeof given === "string") {
      const tab = tags.names.length ? given.lastIndexOf("\t") : -1;
      given = tab < 0 ? [given, ""] : [given.slice(0, tab), given.slice(tab + 1)];
      const mayHoldTabs = this.task.kind === "sentences" || source.ids.has("\t");
      if (given[1] && this.characters.strip(given[0]).includes("\t") && !mayHoldTabs) {
        throw new Refusal("more than a source and tags", `Input ${line} has more than a source and tags.`);
      }
    } else if (!Array.isArray(given) || given.length !== 2 || given.some((part) => typeof part !== "string")) {
      throw new TypeError(`Input ${line} is not a string or two strings, [source, tags].`);
    }
    if (given.some((part) => /\p{Cs}/u.test(part))) {
      throw new Refusal("not text", `Input ${line} holds half of a surrogate pair, which is not text.`);
    }
    if (new TextEncoder().encode(given.join("")).length > rules.limits.bytes) {
      const limit = `${rules.limits.bytes.toLocaleString("en")} bytes`;
      throw new Refusal(`length limit: over ${limit}`, `Input ${line} is over the limit of ${limit}. Split it.`);
    }
    return given;
  }

  /** The largest pieces that are known, and else the smallest that the task has. */
  #parts(segment, tags, splitters, wanted) {
    const { transform } = this;
    const { text } = segment;
    const longest = this.task.longest_source;
    const partsOf = (pieces, finer) => {
      pieces[0].separator = segment.separator + pieces[0].separator;
      return pieces.flatMap((piece) => this.#parts(piece, tags, finer, wanted));
    };

    let known = this.#lookUp(text, tags);
    if (known.length >= wanted) return [{ ...segment, known }];
    for (const [index, split] of known.length ? [] : splitters.entries()) {
      const pieces = split(text);
      if (pieces.length > 1) return partsOf(pieces, splitters.slice(index + 1));
    }

    let source = size(text) <= transform.rules.limits.characters_a_token * longest ? transform.encode(text) : null;
    if (!source || source.ids.length > longest) {
      if (known.length) return [{ ...segment, known }];
      const pieces = transform.cut(text, source ? source.ids.length : Math.floor(size(text) / 4));
      if (pieces.length > 1) return partsOf(pieces, []);
      source ??= transform.encode(text); // one long span
      source.ids = source.ids.slice(0, 2 * longest);
    }
    const asRead =
      source.text === text ? text : this.characters.words(this.characters.normalize("NFC", source.text)).join(" ");
    if (asRead !== text && !source.spans.length && !source.unknown.length) {
      known.push(...this.#lookUp(asRead, tags));
      if (source.capitals) known = known.map((each) => ({ ...each, text: transform.upper(each.text) }));
    }
    const withoutNetwork = transform.withoutNetwork(text, source);
    if (withoutNetwork)
      return [{ ...segment, known: known.length ? known : [{ logProbability: 0, ...withoutNetwork }] }];
    return [{ ...segment, known, source: known.length < wanted ? source : null }];
  }

  #lookUp(text, tags) {
    const found = this.memory?.lookUp(`${tags}\t${this.characters.normalize("NFC", text)}`) ?? [];
    return found.map(({ text, share }) => ({
      text,
      origin: "memory",
      logProbability: Math.log(share),
      confidence: share,
      doubts: [],
    }));
  }
}
