import { enableLive, enableRecording } from "./microphone.js";
import { Panel } from "./panel.js";
import { Playback } from "./playback.js";
import { TokenError, call, checkSize, session } from "./server.js";

const RATE = 24000;
const RETRY_MS = 2000;
const [connection, login] = ["connection", "login"].map((id) => document.getElementById(id));
const panels = { speech: new Panel(document.forms.speak), conversion: new Panel(document.forms.convert) };
let retry;
let limits;

function report(text, failed = false) {
  connection.textContent = text;
  connection.className = failed ? "failed" : "";
}

session.onRefusedToken = () => {
  session.needsToken = true;
  login.hidden = false;
  report(session.token ? "That token is wrong." : "This server needs its token.", Boolean(session.token));
};

async function connect() {
  clearTimeout(retry);
  try {
    const { models, ...catalogue } = await (await call("voices")).json();
    [limits, session.needsToken] = [catalogue.limits, false];
    for (const [task, panel] of Object.entries(panels)) {
      panel.offer(Object.fromEntries(Object.entries(models).filter(([, model]) => model.task === task)));
    }
    if (login.contains(document.activeElement)) document.forms.speak.elements.input.focus();
    login.hidden = true;
    report("");
  } catch (error) {
    if (error instanceof TokenError) return;
    report(error instanceof SyntaxError ? "The server is not answering. Try again." : error.message, true);
    retry = setTimeout(connect, RETRY_MS);
  }
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
}

async function speak(signal) {
  const panel = panels.speech;
  const [options, input, started] = [panel.options(), panel.fields.input.value, performance.now()];
  checkSize(panel.reference, "REFERENCE", limits.max_reference_bytes);
  const playback = new Playback(RATE);
  signal.addEventListener("abort", () => playback.stop());
  const reference = panel.reference && (await base64(panel.reference));
  const { voice, ...others } = options;
  const voicing = { ...others, [options.language ? "voice" : "preferred_voice"]: voice };
  const body = JSON.stringify({ ...voicing, input, reference, response_format: "pcm", sample_rate: RATE });
  const headers = { "Content-Type": "application/json" };
  const reader = (await call("speech", { method: "POST", headers, body, signal })).body.getReader();
  const firstMs = Math.round(performance.now() - started);
  const read = () => reader.read().catch(() => Promise.reject(new Error("The connection was lost part way.")));
  panel.say("Speaking…");
  for (let chunk = await read(); !chunk.done; chunk = await read()) playback.play(chunk.value);
  if (playback.isSilent) throw new Error("The text has no words to say.");
  const opening = input.replace(/<[^>]*>/g, " ").trim().split(/\s+/).slice(0, 5).join(" ");
  panel.show(playback.wav(), voice, options.emotion, opening);
  panel.say(`The first audio came after ${firstMs} ms.`);
  return { heard: playback.end() };
}

async function convert(signal) {
  const panel = panels.conversion;
  const [options, [file], started] = [panel.options(), panel.fields.file.files, performance.now()];
  if (!file) throw new Error("Choose a recording, or press Record.");
  checkSize(file, "SOURCE", limits.max_source_bytes);
  checkSize(panel.reference, "REFERENCE", limits.max_reference_bytes);
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...options, reference: panel.reference, file })) {
    if (value) body.append(name, value);
  }
  const response = await call("conversions", { method: "POST", body, signal });
  const warnings = JSON.parse(response.headers.get("X-Affetto-Warnings") ?? "[]").map(({ message }) => ` Note that ${message}.`);
  panel.show(await response.blob(), file.name.replace(/\.\w+$/, ""), options.voice, options.emotion);
  panel.say(`Converted in ${Math.round(performance.now() - started)} ms.${warnings.join("")}`);
  panel.player.play().catch(() => {});
}

function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

// The second click of a double click would undo, or do again, what the first one did.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
onSubmit(login, () => {
  session.token = login.token.value.trim();
  connect();
});
onSubmit(panels.speech.form, () => panels.speech.run(speak));
onSubmit(panels.conversion.form, () => panels.conversion.run(convert));
enableRecording(panels.conversion);
enableLive(panels.conversion);
connect();
