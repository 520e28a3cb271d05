// Plays 16-bit samples as they arrive, and keeps them for a WAV file.

const LEAD_S = 0.08;

export class Playback {
  #context = new AudioContext();
  #chunks = [];
  #odd = new Uint8Array();
  #endsAt = 0;

  constructor(rate) {
    this.rate = rate;
  }

  play(arrived) {
    const bytes = new Uint8Array(this.#odd.length + arrived.length);
    bytes.set(this.#odd);
    bytes.set(arrived, this.#odd.length);
    const samples = new Int16Array(bytes.buffer, 0, bytes.length >> 1);
    this.#odd = bytes.slice(samples.byteLength);
    if (!samples.length) return;
    this.#chunks.push(samples);
    const buffer = this.#context.createBuffer(1, samples.length, this.rate);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    if (this.#endsAt < this.#context.currentTime + 0.005) this.#endsAt = this.#context.currentTime + LEAD_S;
    source.start(this.#endsAt);
    this.#endsAt += buffer.duration;
  }

  get remainingS() {
    return this.#context.state === "closed" ? 0 : Math.max(this.#endsAt - this.#context.currentTime, 0);
  }

  stop() {
    if (this.#context.state !== "closed") this.#context.close();
  }

  wav() {
    const size = this.#chunks.reduce((sum, chunk) => sum + chunk.byteLength, 0);
    const words = (...values) => Uint32Array.from(values);
    const format = [words(16), Uint16Array.of(1, 1), words(this.rate, 2 * this.rate), Uint16Array.of(2, 16)];
    const header = ["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size)];
    return new Blob([...header, ...this.#chunks], { type: "audio/wav" });
  }
}
