// Plays 16-bit samples as they arrive, and keeps them for a WAV file.

import { takeSpeaker } from "./speaker.js";

const LEAD_S = 0.08;

export class Playback {
  #context = new AudioContext();
  #chunks = [];
  #odd = new Uint8Array();
  #endsAt = 0;
  #settle;
  #stopped = new Promise((resolve) => (this.#settle = resolve));

  constructor(rate) {
    this.rate = rate;
    takeSpeaker(() => this.stop());
  }

  play(arrived) {
    const bytes = new Uint8Array(this.#odd.length + arrived.length);
    bytes.set(this.#odd);
    bytes.set(arrived, this.#odd.length);
    const samples = new Int16Array(bytes.buffer, 0, bytes.length >> 1);
    this.#odd = bytes.slice(samples.byteLength);
    if (!samples.length) return;
    this.#chunks.push(samples);
    if (!this.#settle) return;
    const buffer = this.#context.createBuffer(1, samples.length, this.rate);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    if (this.#endsAt < this.#context.currentTime + 0.005) this.#endsAt = this.#context.currentTime + LEAD_S;
    source.start(this.#endsAt);
    this.#endsAt += buffer.duration;
  }

  get hasSamples() {
    return this.#chunks.length > 0;
  }

  get isSilent() {
    return this.#chunks.every((chunk) => chunk.every((sample) => sample === 0));
  }

  // Call this after the last samples. It settles when they have been heard, or silenced.
  end() {
    setTimeout(() => this.stop(), 1000 * (this.#endsAt - this.#context.currentTime + LEAD_S));
    return this.#stopped;
  }

  // What arrives after this is only kept.
  stop() {
    if (!this.#settle) return;
    this.#context.close();
    this.#settle();
    this.#settle = null;
  }

  wav() {
    const size = this.#chunks.reduce((sum, chunk) => sum + chunk.byteLength, 0);
    const words = (...values) => Uint32Array.from(values);
    const format = [words(16), Uint16Array.of(1, 1), words(this.rate, 2 * this.rate), Uint16Array.of(2, 16)];
    const header = ["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size)];
    return new Blob([...header, ...this.#chunks], { type: "audio/wav" });
  }
}
