// SHAKE-256, from FIPS 202. Browsers do not have it. Each lane of the state is two words, the low one first.

const RATE = 136;
const ROUNDS = 24;

const constants = new Int32Array(2 * ROUNDS);
for (let round = 0, register = 1; round < ROUNDS; round++) {
  for (let power = 1; power <= 64; power *= 2) {
    if (register & 1) constants[2 * round + ((power - 1) >> 5)] |= 1 << ((power - 1) % 32);
    register = ((register << 1) ^ (register & 0x80 ? 0x71 : 0)) & 0xff;
  }
}

const rotations = new Int32Array(25);
for (let step = 0, x = 1, y = 0; step < 24; step++, [x, y] = [y, (2 * x + 3 * y) % 5]) {
  rotations[x + 5 * y] = (((step + 1) * (step + 2)) / 2) % 64;
}

/** One word of a lane that is rotated to the left. */
function rotated(lanes, lane, half, by) {
  const own = 2 * lane + (half ^ (by >> 5));
  const bits = by % 32;
  return bits ? (lanes[own] << bits) | (lanes[own ^ 1] >>> (32 - bits)) : lanes[own];
}

function permute(state) {
  const parities = new Int32Array(10);
  const moved = new Int32Array(50);
  for (let round = 0; round < ROUNDS; round++) {
    parities.fill(0);
    for (let word = 0; word < 50; word++) parities[word % 10] ^= state[word];
    for (let word = 0; word < 50; word++) {
      state[word] ^= parities[(word + 8) % 10] ^ rotated(parities, ((word >> 1) + 1) % 5, word & 1, 1);
    }
    for (let word = 0; word < 50; word++) {
      const lane = word >> 1;
      const x = lane % 5;
      const y = (lane - x) / 5;
      moved[2 * (y + 5 * ((2 * x + 3 * y) % 5)) + (word & 1)] = rotated(state, lane, word & 1, rotations[lane]);
    }
    for (let word = 0; word < 50; word++) {
      const row = word - (word % 10);
      state[word] = moved[word] ^ (~moved[row + ((word + 2) % 10)] & moved[row + ((word + 4) % 10)]);
    }
    state[0] ^= constants[2 * round];
    state[1] ^= constants[2 * round + 1];
  }
}

/** Returns a function that gives the next `count` bytes of the digest. */
export function shake256(message) {
  const state = new Int32Array(50);
  const bytes = new Uint8Array(state.buffer); // little-endian, wherever WebAssembly runs
  for (let index = 0; index < message.length; index++) {
    bytes[index % RATE] ^= message[index];
    if (index % RATE === RATE - 1) permute(state);
  }
  bytes[message.length % RATE] ^= 0x1f;
  bytes[RATE - 1] ^= 0x80;
  let given = 0;
  const next = () => {
    if (given % RATE === 0) permute(state);
    return bytes[given++ % RATE];
  };
  return (count) => Uint8Array.from({ length: count }, next);
}
