"use strict";
// The one rule for every form: what a person typed is stored, refused with its cause, or asked about.
//
// A field is "edited" while it differs from what the server last gave it. An edited field is not changed by a
// live update, is copied to a notice if an update removes it, and makes the browser ask before leaving.
const unsent = (() => {
  const FIELDS = 'textarea, input:not([type="hidden"], [type="radio"])';
  const overtaken = new WeakSet(); // edited fields whose stored value someone else has changed
  let removed = []; // edited fields that an update has taken off the page
  let inFlight = 0;
  let leaving = false;

  const isBox = (field) => field.type === "checkbox";
  const typed = (field) => (isBox(field) ? field.checked : field.value);
  const stored = (field) => (isBox(field) ? field.defaultChecked : field.defaultValue);
  const isEdited = (field) => typed(field) !== stored(field);
  const hasText = (field) => !isBox(field) && field.value.trim() !== "";
  const revision = (editor) => editor.querySelector('[name="revision"]');
  const fieldsIn = (root) => [...root.querySelectorAll(FIELDS)].filter((field) => field.form?.method === "post");
  const editedIn = (root) => fieldsIn(root).filter(isEdited);

  function set(field, property, value) {
    const name = { typed: ["value", "checked"], stored: ["defaultValue", "defaultChecked"] }[property][+isBox(field)];
    if (field[name] !== value) field[name] = value; // setting an equal value would move the caret
  }

  function nameOf(field) {
    const label = field.labels[0]?.querySelector("span")?.firstChild ?? field.labels[0];
    return field.ariaLabel ?? label?.textContent.trim() ?? field.name;
  }

  // An editor is a group of fields that is stored as a whole, with a revision. Edits keep all of it as it is.
  function keepEditors(fresh) {
    for (const saved of fresh.querySelectorAll("[data-editor]")) {
      const live = document.getElementById(saved.id);
      if (!live) continue;
      const behind = revision(saved).value - revision(live).value;
      const edited = editedIn(live).length > 0;
      if (behind === 0 || (behind > 0 && !edited)) continue;
      saved.replaceWith(Object.assign(live.cloneNode(true), { disabled: saved.disabled }));
      fresh.getElementById(saved.dataset.editor).hidden = behind < 0 || inFlight > 0;
    }
  }

  function showRemoved() {
    if (inFlight) return; // the answer may yet say that they were stored
    const notice = document.getElementById("unsent");
    for (const field of removed.filter(isEdited).filter(hasText)) {
      const [name, text] = ["dt", "dd"].map((tag) => notice.querySelector("dl").appendChild(document.createElement(tag)));
      name.textContent = nameOf(field);
      text.textContent = field.value;
      notice.hidden = false;
    }
    removed = [];
  }

  // After the server has stored `sent`, only what was typed since then is still an edit.
  function markStored(field, sent) {
    if (field.closest("[data-editor]")) set(field, "stored", sent);
    else if (typed(field) === sent) set(field, "typed", stored(field));
    else if (field.matches("textarea") && field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
    overtaken.delete(field);
  }

  addEventListener("pageshow", () => (leaving = false));
  addEventListener("beforeunload", (event) => {
    const atRisk = editedIn(document).some((field) => isBox(field) || hasText(field));
    if (!leaving && (atRisk || !document.getElementById("unsent").hidden)) event.preventDefault();
  });

  return {
    // Runs `update`, which makes `root` match `fresh`.
    protecting(root, fresh, update) {
      keepEditors(fresh);
      const before = fieldsIn(root).map((field) => [field, isEdited(field), stored(field)]);
      update();
      for (const [field, wasEdited, wasStored] of before) {
        if (!wasEdited) {
          overtaken.delete(field);
          set(field, "typed", stored(field));
        } else if (!field.isConnected) removed.push(field);
        else if (stored(field) !== wasStored) overtaken.add(field);
      }
      showRemoved();
    },

    // The question to ask before a form overwrites what someone else has stored meanwhile, if it would.
    questionFor(form) {
      const changes = editedIn(form).filter((field) => overtaken.has(field));
      const list = changes.map((field) => `${nameOf(field)} to ${stored(field)}`).join(", ");
      return list && `Someone else has just set ${list}. Replace that with what you typed?`;
    },

    // Runs `post`, which gives the server's answer if it was accepted. `takes` selects the fields that it stores.
    async sending(form, takes, post) {
      const sent = fieldsIn(form)
        .filter((field) => field.closest(takes) && !field.matches(":disabled"))
        .map((field) => [field, typed(field)]);
      const editors = [...form.querySelectorAll("[data-editor]:not(:disabled)")];
      inFlight++;
      try {
        const answer = await post();
        if (answer) sent.forEach(([field, value]) => markStored(field, value));
        if (answer?.revision != null) editors.forEach((editor) => (revision(editor).value = answer.revision));
        return answer;
      } finally {
        inFlight--;
        showRemoved();
      }
    },

    discardEdits(root) {
      for (const field of fieldsIn(root)) set(field, "typed", stored(field));
    },

    dismissNotice() {
      const notice = document.getElementById("unsent");
      notice.querySelector("dl").replaceChildren();
      notice.hidden = true;
    },

    leave(address) {
      leaving = true;
      location.assign(address);
    },
  };
})();
