const [login, speak, convert, record, status] =
  ["login", "speak", "convert", "record", "status"].map((id) => document.getElementById(id));
const player = document.querySelector("audio");
const CONVERTERS = ["dualvc", "diff_emotion_vc"];
const WITH_INTENSITY = ["emoq_tts", "diff_emotion_vc"];

function show(text, failed = false) {
  status.textContent = text;
  status.className = failed ? "failed" : "";
}

async function call(path, options = {}) {
  const headers = { Authorization: `Bearer ${login.token.value.trim()}`, ...options.headers };
  const response = await fetch(`v1/audio/${path}`, { ...options, headers });
  login.hidden = response.status !== 401;
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

function offer(select, names) {
  const chosen = select.value;
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
  select.disabled = !names.length;
}

function setUp(form, models, names) {
  form.hidden = !names.length;
  offer(form.model, names);
  form.onchange = () => {
    offer(form.voice, models[form.model.value].voices);
    offer(form.emotion, models[form.model.value].emotions);
    form.intensity.disabled = !WITH_INTENSITY.includes(form.model.value) || form.emotion.selectedIndex < 1;
  };
  if (names.length) form.onchange();
}

async function connect() {
  const { models } = await (await call("voices")).json();
  const names = Object.keys(models);
  const speakers = names.filter((name) => !CONVERTERS.includes(name));
  setUp(speak, models, speakers.sort((a, b) => (b === "emoq_tts") - (a === "emoq_tts")));
  setUp(convert, models, names.filter((name) => CONVERTERS.includes(name)));
  show("");
}

async function play(request) {
  const started = performance.now();
  show("Working…");
  const audio = await (await request).blob();
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(audio);
  show(`Made in ${Math.round(performance.now() - started)} ms.`);
  await player.play();
}

function onSubmit(form, action) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const button = form.querySelector("button:not([type])");
    button.disabled = true;
    await action(new FormData(form)).catch((error) => show(error.message, true));
    button.disabled = false;
  };
}

onSubmit(login, connect);
onSubmit(convert, (body) => play(call("conversions", { method: "POST", body })));
onSubmit(speak, (fields) => play(call("speech", {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(Object.fromEntries(fields)),
})));

let recorder = null;
record.onclick = async () => {
  if (recorder) return recorder.stop();
  try {
    recorder = new MediaRecorder(await navigator.mediaDevices.getUserMedia({ audio: true }));
  } catch (error) {
    return show(`Recording needs a microphone, and HTTPS or localhost: ${error.message}`, true);
  }
  recorder.ondataavailable = ({ data }) => {
    const chosen = new DataTransfer();
    chosen.items.add(new File([data], "recording", { type: data.type }));
    convert.file.files = chosen.files;
    recorder.stream.getTracks().forEach((track) => track.stop());
    [recorder, record.textContent] = [null, "Record"];
  };
  recorder.start();
  record.textContent = "Stop";
};

connect().catch((error) => show(error.message, true));
