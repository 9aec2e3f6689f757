// One question in Review. A card stays in its place once it is answered, so that none moves
// under the pointer.
//
// A question is { key, version, title, about, body, choices }. A choice is
// { label, key, done, look, act }, where `act` resolves to the function that undoes it, if any.
// `about()` resolves to who and where the question is from, and `body(choose)` to what it is about.

import { fill, h } from "../dom.js";
import { button } from "../parts.js";
import { dataChanged } from "../state.js";

export class Card {
  /** "open", "busy", "answered", or "gone" when it was dealt with elsewhere. */
  state = "open";
  element = h("article.card");
  #body = h("fieldset");
  #footer = h("footer");
  #undo;
  #onAnswer;

  constructor(question, onAnswer) {
    this.question = question;
    this.#onAnswer = onAnswer;
  }

  async draw() {
    const { title, about, body } = this.question;
    const [origin, subject] = await Promise.all([about?.(), body((each) => this.choose(each))]);
    const header = h("header", h("h2", title), origin);
    fill(this.element, header, fill(this.#body, subject), this.#footer);
    this.#enter("open");
    return this;
  }

  async choose(choice) {
    if (this.state !== "open") return;
    this.#undo = await this.#attempt(choice.act);
    this.#enter("answered", choice.done);
    this.#onAnswer(this);
    dataChanged();
  }

  get canUndo() {
    return this.state === "answered" && Boolean(this.#undo);
  }

  async undo() {
    if (!this.canUndo) return;
    await this.#attempt(this.#undo);
    this.#enter("open");
    dataChanged();
  }

  leave() {
    if (this.state === "open") this.#enter("gone", "This was dealt with elsewhere.");
  }

  async #attempt(work) {
    const before = this.state;
    this.state = "busy";
    try {
      return await work();
    } catch (error) {
      this.state = before;
      throw error;
    }
  }

  #enter(state, outcome) {
    this.state = this.element.dataset.state = state;
    this.#body.disabled = state !== "open";
    const { hint, choices } = this.question;
    const offer = (choice) => {
      const element = button(choice.label, () => this.choose(choice), { look: choice.look });
      if (choice.key) element.append(h("kbd", { "aria-hidden": "true" }, choice.key));
      return element;
    };
    fill(
      this.#footer,
      this.canUndo && button("Undo", () => this.undo()),
      h("span.label", outcome ?? hint),
      state === "open" && choices.map(offer),
    );
  }
}
