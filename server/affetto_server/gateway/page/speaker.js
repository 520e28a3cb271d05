// One thing is heard at a time, and nothing is played into the microphone.

let silenceLast = () => {};

export const microphone = { isOn: false };

// Silences what is playing. `silence` is called when the next sound starts.
export function takeSpeaker(silence = () => {}) {
  if (silence !== silenceLast) silenceLast();
  silenceLast = silence;
}

export function requireMicrophoneOff() {
  if (microphone.isOn) throw new Error("The microphone is on. Press Stop first.");
}
