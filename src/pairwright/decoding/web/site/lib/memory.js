// The training pairs, each of which can be read only by giving its source. The format is that of memory.py.

import { shake256 } from "./shake.js";

const [SALT, HEADER, FINGERPRINT] = [16, 24, 8];
const [NEXT_TARGET, COUNT, AS_IDS] = [0xff, 0xfe, 0xfd];
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

class Table {
  constructor(content) {
    this.content = content;
    this.view = new DataView(content.buffer, content.byteOffset, content.length);
    this.count = Number(this.view.getBigUint64(SALT, true));
    this.size = this.#end(this.count - 1);
  }

  find(key) {
    const message = new Uint8Array(SALT + key.length);
    message.set(this.content.subarray(0, SALT));
    message.set(key, SALT);
    const stream = shake256(message);
    const wanted = new DataView(stream(FINGERPRINT).buffer).getBigUint64(0, true);
    for (let low = 0, high = this.count; low < high;) {
      const middle = (low + high) >> 1;
      const fingerprint = this.view.getBigUint64(HEADER + FINGERPRINT * middle, true);
      if (fingerprint === wanted) {
        const hidden = this.content.subarray(this.#end(middle - 1), this.#end(middle));
        return stream(hidden.length).map((byte, index) => byte ^ hidden[index]);
      }
      [low, high] = fingerprint < wanted ? [middle + 1, high] : [low, middle];
    }
    return null;
  }

  #end(entry) {
    const ends = HEADER + FINGERPRINT * this.count;
    return ends + 4 * this.count + (entry < 0 ? 0 : this.view.getUint32(ends + 4 * entry, true));
  }
}

export class Memory {
  constructor(content, pieces) {
    this.pieces = pieces;
    this.tables = [];
    for (let rest = content; rest.length; rest = rest.subarray(this.tables.at(-1).size))
      this.tables.push(new Table(rest));
  }

  /** The targets, the commonest first, each with its share. */
  lookUp(key) {
    for (const table of this.tables) {
      const entry = table.find(encoder.encode(key));
      if (!entry) continue;
      const parts = split(entry, NEXT_TARGET).map((part) => split(part, COUNT));
      const counts = parts.map(([, count]) => (count ? Number(decoder.decode(count)) : 1));
      const total = counts.reduce((sum, count) => sum + count);
      return parts.map(([packed], index) => ({ text: this.#unpack(packed), share: counts[index] / total }));
    }
    return [];
  }

  #unpack(packed) {
    if (packed[0] !== AS_IDS) return decoder.decode(packed);
    return Array.from(decoder.decode(packed.subarray(1)), (char) => this.pieces[char.codePointAt(0)]).join(" ");
  }
}

function split(bytes, separator) {
  const parts = [];
  for (let at; (at = bytes.indexOf(separator)) >= 0; bytes = bytes.subarray(at + 1)) parts.push(bytes.subarray(0, at));
  return [...parts, bytes];
}
