// Recording and live conversion. Only one of them has the microphone at a time.

import { Playback } from "./playback.js";
import { UNREACHABLE, refusal, socket } from "./server.js";
import { microphone, requireMicrophoneOff, takeSpeaker } from "./speaker.js";

const PATIENCE_MS = 5000;
const PROBLEMS = {
  NotAllowedError: "The browser may not use the microphone. Allow it for this page, and try again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

async function openMicrophone() {
  if (!isSecureContext) {
    throw new Error("Browsers offer the microphone only over HTTPS or on localhost. Choose a file instead.");
  }
  return navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(PROBLEMS[error.name] ?? `The microphone cannot be used: ${error.message}`);
  });
}

// The button starts `use` with the microphone, a promise of its next press, and the choices made.
function toggle(panel, button, use) {
  const label = button.textContent;
  let press = null;
  button.onclick = async () => {
    if (press) return press();
    try {
      requireMicrophoneOff();
      if (panel.isWorking) throw new Error("A conversion is running. Press Cancel first.");
      panel.requireModel();
    } catch (error) {
      return panel.fail(error);
    }
    const options = panel.options();
    let stream;
    const release = () => stream?.getTracks().forEach((track) => track.stop());
    [microphone.isOn, panel.isLocked, press] = [true, button.name === "live", () => {}];
    try {
      stream = await openMicrophone();
      takeSpeaker();
      panel.clear();
      [button.textContent, button.ariaPressed] = ["Stop", "true"];
      const stopped = new Promise((resolve) => (press = resolve));
      await use(stream, stopped.then(release), options);
    } catch (error) {
      panel.fail(error);
    }
    release();
    [button.textContent, button.ariaPressed] = [label, "false"];
    [microphone.isOn, panel.isLocked, press] = [false, false, null];
  };
}

export function enableRecording(panel) {
  toggle(panel, panel.fields.record, async (stream, stopped) => {
    const recorder = new MediaRecorder(stream);
    const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
    recorder.start();
    panel.say("Recording…");
    stopped.then(() => recorder.stop());
    const { data } = await recorded;
    const chosen = new DataTransfer();
    chosen.items.add(new File([data], "recording", { type: data.type }));
    panel.fields.file.files = chosen.files;
    panel.say("Recorded. Press Convert.");
  });
}

export function enableLive(panel) {
  toggle(panel, panel.fields.live, async (stream, stopped, { model, voice }) => {
    panel.say("Connecting…");
    const context = new AudioContext();
    await context.audioWorklet.addModule("capture.js");
    const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
    const link = socket("conversions/stream", { model, voice, sample_rate: context.sampleRate, warnings: true });
    let playback;
    let timer;
    const failure = await new Promise((finish) => {
      // After Stop, a server that is only behind may take as long as it keeps answering.
      const wait = () => {
        clearTimeout(timer);
        timer = setTimeout(finish, PATIENCE_MS, new Error("The server stopped answering, so the end is missing."));
      };
      link.onclose = () => finish(new Error(UNREACHABLE));
      link.onmessage = ({ data }) => {
        if (timer) wait();
        if (typeof data !== "string") return playback.play(new Uint8Array(data));
        const event = JSON.parse(data);
        if (event.type === "warning") return panel.say(`Converting live. Note that ${event.message}.`);
        if (event.type !== "ready") return finish(event.error && refusal(event.error));
        playback = new Playback(event.sample_rate);
        capture.port.onmessage = ({ data: samples }) => link.send(samples);
        context.createMediaStreamSource(stream).connect(capture);
        panel.say("Converting live. Use headphones, or the microphone will hear the result.");
      };
      stopped.then(() => {
        capture.port.onmessage = null;
        if (!playback) return finish();
        link.send(JSON.stringify({ type: "end" }));
        panel.say("The microphone is off. Waiting for the last audio…");
        wait();
      });
    });
    link.onmessage = capture.port.onmessage = null;
    link.close();
    context.close();
    playback?.end();
    if (playback?.hasSamples) panel.show(playback.wav(), "live", voice);
    if (failure) throw failure;
    panel.say("Stopped.");
  });
}
