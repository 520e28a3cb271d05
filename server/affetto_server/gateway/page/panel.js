// What the two forms share: their choices, their one job at a time, and their own result.

export class Panel {
  #models = {};
  #job = null;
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
    this.fields.cancel.onclick = () => this.cancel();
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

  // The model with the most voices shows the most, so it is the one to start with.
  offer(models) {
    this.#models = models;
    const reach = (name) => models[name].voices.length;
    const names = Object.keys(models);
    this.form.hidden = !names.length;
    this.#chosen.model ??= names.toSorted((a, b) => reach(b) - reach(a))[0];
    this.#fill(this.fields.model, names);
    this.#refresh();
  }

  #fill(select, names) {
    if ([...select.options].map((option) => option.value).join() !== names.join()) {
      const chosen = this.#chosen[select.name];
      select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
    }
    select.disabled = !names.length;
  }

  #refresh() {
    const { model, fields } = this;
    if (!model) return;
    this.#fill(fields.voice, model.voices);
    this.#fill(fields.emotion, model.emotions);
    this.form.querySelector(".about").textContent = model.description;
    this.form.querySelector(".reference").hidden = !model.inputs.includes("REFERENCE");
    fields.forget.hidden = !this.reference;
    fields.emotion.disabled ||= Boolean(this.reference);
    fields.intensity.disabled =
      !model.inputs.includes("INTENSITY") || fields.emotion.disabled || fields.emotion.selectedIndex < 1;
    this.form.querySelector("output").value = Number(fields.intensity.value).toFixed(2);
    if (fields.live) fields.live.hidden = !model.inputs.includes("PCM") && fields.live.ariaPressed !== "true";
  }

  options() {
    const names = ["model", "voice", "emotion", "intensity"].filter((name) => !this.fields[name].disabled);
    return Object.fromEntries(names.map((name) => [name, this.fields[name].value]));
  }

  say(text, failed = false) {
    this.status.textContent = text;
    this.status.className = failed ? "failed" : "";
    this.status.parentElement.scrollIntoView({ block: "nearest" });
  }

  show(audio, ...nameParts) {
    URL.revokeObjectURL(this.player.src);
    this.player.src = this.link.href = URL.createObjectURL(audio);
    const words = nameParts.filter(Boolean).join(" ").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["audio"];
    this.link.download = `${words.join("-").slice(0, 80)}.wav`;
    this.player.hidden = this.link.hidden = false;
  }

  cancel() {
    this.#job?.abort();
  }

  // A button that is really disabled would lose the focus, so a second press is only ignored.
  async run(work) {
    if (this.fields.go.ariaDisabled === "true") return;
    this.cancel();
    const job = (this.#job = new AbortController());
    this.player.pause();
    this.fields.go.ariaDisabled = "true";
    this.fields.cancel.hidden = false;
    this.say("Working…");
    let playingS = 0;
    try {
      if (!this.model) throw new Error("The server has not answered yet. Try again in a moment.");
      playingS = (await work(job.signal)) ?? 0;
    } catch (error) {
      this.say(job.signal.aborted ? "Cancelled." : error.message, !job.signal.aborted);
      job.abort();
    }
    this.fields.go.ariaDisabled = "false";
    // Cancel stays for as long as streamed audio is still playing.
    const finish = () => {
      if (this.#job !== job) return;
      if (document.activeElement === this.fields.cancel) this.fields.go.focus();
      this.fields.cancel.hidden = true;
    };
    job.signal.addEventListener("abort", finish);
    setTimeout(finish, 1000 * playingS);
  }
}
