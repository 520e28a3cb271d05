// This audio worklet passes the microphone on as 16-bit samples, about 30 times a second.

registerProcessor("capture", class extends AudioWorkletProcessor {
  #samples = [];

  process([[channel = []]]) {
    this.#samples.push(...channel.map((sample) => 32767 * Math.max(-1, Math.min(sample, 1))));
    if (this.#samples.length >= 0.032 * sampleRate) this.port.postMessage(Int16Array.from(this.#samples.splice(0)));
    return true;
  }
});
