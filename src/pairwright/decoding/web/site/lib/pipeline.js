// Text in, answers out: read, look up, search, put back what was set aside, and join the parts.

import { distinct, size } from "./characters.js";
import { Reader, Refusal } from "./reader.js";
import { Sentences } from "./sentences.js";
import { Words } from "./words.js";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export class Pipeline {
  constructor(rules, network, memory) {
    this.rules = rules;
    this.network = network;
    this.transform = rules.task.kind === "sentences" ? new Sentences(rules) : new Words(rules);
    this.reader = new Reader(this.transform, memory);
  }

  /** Without `strict`, an input that would be refused gets an empty answer, with the reason as its doubt. */
  async nbest(inputs, n, { beam = this.rules.search.beam, strict = true } = {}) {
    if (typeof inputs === "string")
      throw new TypeError("Expected a list of texts, not one string. Put it in brackets.");
    for (const [name, value] of Object.entries({ n, beam })) {
      if (!Number.isInteger(value) || value < 1 || value > this.rules.limits.beam) {
        throw new RangeError(`${name} must be a whole number from 1 to ${this.rules.limits.beam}, not ${value}.`);
      }
    }
    const results = [];
    for (const given of inputs) {
      try {
        results.push(await this.#answer(this.reader.read(given, results.length + 1, n), Math.max(beam, n), n));
      } catch (error) {
        if (strict || !(error instanceof Refusal)) throw error;
        results.push([{ text: "", confidence: 0, logProbability: 0, origin: "network", doubts: [error.doubt] }]);
      }
    }
    return results;
  }

  async #answer(item, beam, n) {
    const byPart = [];
    for (const part of item.parts) {
      const hypotheses = part.source ? await this.#search(part.source, item.tags, beam, n) : [];
      byPart.push(distinctTexts([...part.known, ...hypotheses.map((each) => this.#candidate(part, each))]));
    }
    return distinctTexts(bestChoices(byPart, n).map((choice) => this.#join(item, choice)));
  }

  /** Where the best output loses or repeats a placeholder, a wider search looks for one that does not. */
  async #search(source, tags, beam, n) {
    const { transform, rules } = this;
    const framed = transform.frame(source.ids, tags);
    const limit = Math.floor(rules.task.length_ratio * framed.length) + rules.search.slack_tokens;
    if (n > 1 && transform.target.kind === "subword") n = Math.min(beam, 2 * n); // two sequences may spell one text
    const found = await this.network.search(framed, limit, beam, n);
    const isFaithful = ({ tokens }) => transform.isFaithful(source, tokens);
    if (beam === 1 || isFaithful(found[0])) return found;
    const wide = Math.max(beam, rules.search.wide_beam);
    const more = await this.network.search(framed, limit, wide, wide);
    return more.sort((first, second) => isFaithful(second) - isFaithful(first)).slice(0, n);
  }

  #candidate(part, { tokens, logProbability, ended }) {
    const { transform } = this;
    const { text, doubts: own } = transform.decode(part.source, tokens);
    const answer = { text, confidence: 0, logProbability, origin: "network" };
    if (transform.task.kind === "sentences" && !(text && text === transform.characters.strip(text))) {
      return { ...answer, text: part.text, doubts: ["no answer: left as it was"] };
    }
    const doubts = transform.unknownPieces(part.source);
    if (!ended) doubts.push("length limit: the answer was cut off");
    if (!transform.isFaithful(part.source, tokens)) doubts.push("a placeholder or name may be misplaced");
    doubts.push(...own);

    const { low } = this.rules.confidence;
    const confidence = this.#confidence(tokens.length + 1, logProbability);
    const unlike = transform.unlike(part.text, text);
    if (unlike || confidence < low) doubts.push(unlike ?? "low confidence");
    return { ...answer, confidence: unlike ? Math.min(confidence, low) : confidence, doubts };
  }

  #confidence(tokens, logProbability) {
    const { base, by_loss, by_length, shift, scale } = this.rules.confidence;
    const loss = Math.max(-logProbability / tokens, 0.01);
    const logOdds = base + by_loss * Math.log(loss / 0.1) + by_length * Math.log(tokens / 10);
    return 0.5 + 0.5 * Math.tanh((shift + scale * logOdds) / 2);
  }

  #join({ parts, margins: [before, after], doubts }, choice) {
    if (choice.length === 1) {
      return { ...choice[0], text: before + choice[0].text + after, doubts: [...doubts, ...choice[0].doubts] };
    }
    const text = this.transform.join(parts.map(({ separator }, index) => ({ separator, text: choice[index].text })));
    let confidence = choice.reduce((product, each) => product * each.confidence, 1);
    if (choice.length && this.rules.task.kind === "sentences") {
      const sizes = parts.map((part) => size(part.text));
      confidence = sum(choice.map((each, index) => each.confidence * sizes[index])) / sum(sizes);
    }
    return {
      text: before + text + after,
      confidence,
      logProbability: sum(choice.map((each) => each.logProbability)),
      origin: this.rules.origins.findLast((origin) => choice.some((each) => each.origin === origin)) ?? "unchanged",
      doubts: distinct([...doubts, ...choice.flatMap((each) => each.doubts)]).slice(0, 20),
    };
  }
}

/** The best candidate for every part, then the choices that differ from that in one part, up to `n` in all. */
function bestChoices(byPart, n) {
  const best = byPart.map(([first]) => first);
  const changes = byPart.flatMap(([first, ...others], index) => {
    let loss = 0;
    return others.map((other) => {
      loss = Math.max(loss, first.confidence - other.confidence); // a part's own order stands
      return { index, other, loss, isGuess: other.origin === "network" };
    });
  });
  changes.sort((first, second) => first.isGuess - second.isGuess || first.loss - second.loss);
  return [best, ...changes.slice(0, n - 1).map(({ index, other }) => best.with(index, other))];
}

function distinctTexts(answers) {
  const seen = new Set();
  return answers.filter(({ text }) => !seen.has(text) && seen.add(text));
}
