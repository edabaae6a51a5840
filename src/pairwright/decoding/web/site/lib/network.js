// The graph, which holds the network and the whole of its search.

/** The graph's inputs for one search. A search for one output drops what is far behind the best. */
export function settings(rules, beam, n) {
  const margin = n === 1 ? Math.log(Math.max(beam, 2)) : rules.search.widest_margin;
  return { beam, n, margin, length_penalty: rules.search.length_penalty };
}

export class Network {
  #turn = Promise.resolve();

  constructor(ort, session, rules) {
    Object.assign(this, { ort, session, rules });
  }

  /** Up to `n` hypotheses, best first. The runners-up have a search of their own, so `n` never changes the first. */
  async search(source, limit, beam, n) {
    const [best] = await this.#run(source, limit, Infinity, settings(this.rules, beam, 1));
    if (n === 1) return [best];
    const others = await this.#run(source, limit, best.rank, settings(this.rules, beam, n));
    return [best, ...others.filter((other) => other.ended && `${other.tokens}` !== `${best.tokens}`)].slice(0, n);
  }

  async #run(source, limit, ceiling, { beam, n, margin, length_penalty }) {
    const { Tensor } = this.ort;
    const inputs = {
      tokens: new Tensor("int64", source, [source.length, 1]),
      lengths: new Tensor("int64", [source.length]),
      limits: new Tensor("int64", [limit]),
      ceilings: new Tensor("float32", [ceiling]),
      beam: new Tensor("int64", [beam], []),
      n: new Tensor("int64", [n], []),
      margin: new Tensor("float32", [margin], []),
      length_penalty: new Tensor("float32", [length_penalty], []),
    };
    // A session takes one call at a time.
    const run = () => this.session.run(inputs);
    const { outputs, sizes, log_probabilities, ranks } = await (this.#turn = this.#turn.then(run, run));
    const hypotheses = Array.from(ranks.data, (rank, index) => {
      const start = index * outputs.dims[2];
      const written = Array.from(outputs.data.subarray(start, start + Number(sizes.data[index])), Number);
      const ended = written.at(-1) === this.rules.ids.end;
      return {
        tokens: ended ? written.slice(0, -1) : written,
        ended,
        rank,
        logProbability: log_probabilities.data[index],
      };
    });
    return hypotheses.filter(({ rank }) => rank > -Infinity);
  }
}
