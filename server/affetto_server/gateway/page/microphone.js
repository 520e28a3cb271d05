// Recording and live conversion. Only one of them has the microphone at a time.

import { Playback } from "./playback.js";
import { UNREACHABLE, plain, socket } from "./server.js";

let current = null;

export const isListening = () => current !== null;

// The button starts `use` with the microphone, and its next press calls what `use` returned.
function toggle(panel, button, use) {
  const label = button.textContent;
  button.onclick = async () => {
    if (current) return current.button === button ? current.stop?.() : panel.say("Press Stop first.", true);
    const mine = (current = { button });
    let stream;
    const release = () => {
      stream?.getTracks().forEach((track) => track.stop());
      if (current === mine) [current, button.textContent, button.ariaPressed] = [null, label, "false"];
    };
    try {
      stream = await navigator.mediaDevices.getUserMedia({ audio: true });
      mine.stop = await use(stream, release);
      if (current === mine) [button.textContent, button.ariaPressed] = ["Stop", "true"];
    } catch (error) {
      release();
      panel.say(`This needs a microphone, and HTTPS or localhost: ${error.message}`, true);
    }
  };
  // The second click of a double click would stop what the first one started.
  button.parentElement.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
}

export function enableRecording(panel) {
  toggle(panel, panel.fields.record, (stream, release) => {
    const recorder = new MediaRecorder(stream);
    recorder.ondataavailable = ({ data }) => {
      const chosen = new DataTransfer();
      chosen.items.add(new File([data], "recording", { type: data.type }));
      panel.fields.file.files = chosen.files;
      release();
      panel.say("Recorded. Press Convert.");
    };
    recorder.start();
    panel.say("Recording…");
    return () => recorder.state === "recording" && recorder.stop();
  });
}

export function enableLive(panel) {
  toggle(panel, panel.fields.live, async (stream, release) => {
    const context = new AudioContext();
    await context.audioWorklet.addModule("capture.js");
    const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
    const { model, voice } = panel.options();
    const link = socket("conversions/stream", { model, voice, sample_rate: context.sampleRate });
    let playback;
    let failure = UNREACHABLE;
    link.onmessage = ({ data }) => {
      if (typeof data !== "string") return playback.play(new Uint8Array(data));
      const event = JSON.parse(data);
      if (event.type === "error") failure = plain(event.error.message);
      if (event.type === "done") failure = null;
      if (event.type !== "ready") return;
      playback = new Playback(event.sample_rate);
      capture.port.onmessage = ({ data: samples }) => link.send(samples);
      context.createMediaStreamSource(stream).connect(capture);
      panel.say("Converting live. Use headphones, or the microphone will hear the result.");
    };
    link.onclose = () => {
      context.close();
      release();
      if (playback) {
        panel.show(playback.wav(), "live", voice);
        setTimeout(() => playback.stop(), 1000 * playback.remainingS);
      }
      panel.say(failure ?? "Stopped.", Boolean(failure));
    };
    return () => {
      capture.port.onmessage = null;
      if (playback) return link.send(JSON.stringify({ type: "end" }));
      failure = null;
      link.close();
    };
  });
}
