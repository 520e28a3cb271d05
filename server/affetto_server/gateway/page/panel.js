// What the two forms share: their choices, their one job at a time, and their own result.

import { ConnectionError, TokenError, session } from "./server.js";
import { microphone, requireMicrophoneOff, takeSpeaker } from "./speaker.js";

const DETECTED = "";
const languageNames = new Intl.DisplayNames(["en"], { type: "language" });
const languageName = (code) => (code === DETECTED ? "Automatic" : languageNames.of(code));

export class Panel {
  #models = {};
  #job = null;
  #failure = null;
  #isLocked = false;
  // These are the user's last choices, which outlast a model that lacks them.
  #chosen = {};

  constructor(form) {
    this.form = form;
    this.fields = form.elements;
    [this.status, this.player, this.link] = form.querySelector(".result").children;
    form.addEventListener("input", ({ target }) => {
      this.#chosen[target.name] = target.value;
      this.#refresh();
    });
    const pause = () => this.player.pause();
    this.player.onplay = () => (microphone.isOn ? pause() : takeSpeaker(pause));
    this.fields.cancel.onclick = () => this.#job.abort();
    this.fields.forget.onclick = () => {
      this.fields.reference.value = "";
      this.#refresh();
      this.fields.reference.focus();
    };
  }

  get model() {
    return this.#models[this.fields.model.value];
  }

  get reference() {
    return this.model?.inputs.includes("REFERENCE") ? this.fields.reference.files[0] : undefined;
  }

  get isWorking() {
    return this.fields.go.ariaDisabled === "true";
  }

  // A live conversion keeps the choices that it started with.
  set isLocked(value) {
    this.#isLocked = value;
    this.#refresh();
  }

  requireModel() {
    if (session.needsToken) throw new TokenError();
    if (!this.model) throw new ConnectionError("The server has not answered yet. Try again in a moment.");
  }

  // The model with the most voices shows the most, so it is the one to start with.
  offer(models) {
    this.#models = models;
    const reach = (name) => models[name].voices.length;
    const names = Object.keys(models);
    this.form.hidden = !names.length;
    this.#chosen.model ??= names.toSorted((a, b) => reach(b) - reach(a))[0];
    if (this.#failure instanceof ConnectionError) this.say("");
    this.#refresh();
  }

  #fill(select, names, label = String) {
    if ([...select.options].map((option) => option.value).join() !== names.join()) {
      const chosen = this.#chosen[select.name];
      select.replaceChildren(...names.map((name) => new Option(label(name), name, false, name === chosen)));
    }
    select.disabled = this.#isLocked || !names.length;
  }

  #refresh() {
    this.#fill(this.fields.model, Object.keys(this.#models));
    const { model, fields } = this;
    if (!model) return;
    if (fields.language) {
      this.#fill(fields.language, [DETECTED, ...new Set(Object.values(model.languages))], languageName);
    }
    const language = fields.language?.value;
    this.#fill(fields.voice, model.voices.filter((voice) => !language || model.languages[voice] === language));
    this.#fill(fields.emotion, model.emotions);
    this.form.querySelector(".about").textContent = model.description;
    this.form.querySelector(".reference").hidden = !model.inputs.includes("REFERENCE");
    fields.forget.hidden = !this.reference;
    fields.emotion.disabled ||= Boolean(this.reference);
    fields.intensity.disabled =
      !model.inputs.includes("INTENSITY") || fields.emotion.disabled || fields.emotion.selectedIndex < 1;
    this.form.querySelector("output").value = Number(fields.intensity.value).toFixed(2);
    if (fields.live) fields.live.hidden = !model.inputs.includes("PCM");
  }

  options() {
    const offered = ["model", "language", "voice", "emotion", "intensity"].filter((name) => this.fields[name]);
    const names = offered.filter((name) => !this.fields[name].disabled);
    return Object.fromEntries(names.map((name) => [name, this.fields[name].value]));
  }

  say(text, failure = null) {
    this.#failure = failure;
    this.status.textContent = text;
    this.status.className = failure ? "failed" : "";
    if (text) this.status.parentElement.scrollIntoView({ block: "nearest" });
  }

  fail(error) {
    this.say(error.message, error);
  }

  clear() {
    URL.revokeObjectURL(this.player.src);
    this.player.removeAttribute("src");
    this.player.load();
    this.player.hidden = this.link.hidden = true;
  }

  show(audio, ...nameParts) {
    this.player.src = this.link.href = URL.createObjectURL(audio);
    const words = nameParts.filter(Boolean).join(" ").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["audio"];
    this.link.download = `${words.join("-").slice(0, 80)}.wav`;
    this.player.hidden = this.link.hidden = false;
  }

  // A button that is really disabled would lose the focus, so a second press is only ignored.
  // `work` may return, as `heard`, a promise that keeps Cancel on while its audio plays.
  async run(work) {
    if (this.isWorking) return;
    const { go, cancel } = this.fields;
    const job = (this.#job = new AbortController());
    let result;
    [go.ariaDisabled, cancel.disabled] = ["true", false];
    this.clear();
    this.say("Working…");
    try {
      this.requireModel();
      requireMicrophoneOff();
      result = await work(job.signal);
    } catch (error) {
      if (job.signal.aborted) this.say("Cancelled.");
      else this.fail(error);
      job.abort();
    }
    go.ariaDisabled = "false";
    await result?.heard;
    if (this.#job !== job) return;
    if (document.activeElement === cancel) go.focus();
    cancel.disabled = true;
  }
}
