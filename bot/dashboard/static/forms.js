"use strict";
// Sends the controls' forms without leaving the page, and says what came of them.
//
// On a button, `data-confirm` is a question to ask first, and `data-takes` selects the fields that it stores,
// if not all of its form's. The server may ask a question too: the form is then sent again with the answer.
(() => {
  const toast = document.getElementById("toast");
  const unanswered = new Map(); // the idempotency key of each request whose answer was lost
  let fading;

  function tell(message, refused) {
    clearTimeout(fading);
    toast.textContent = message;
    toast.className = refused ? "bad" : "";
    if (!refused) fading = setTimeout(() => tell("", true), 6000);
  }

  function closeMenus(keep) {
    for (const menu of document.querySelectorAll(".menu[open]")) {
      if (menu.contains(keep)) continue;
      if (menu.contains(document.activeElement)) menu.querySelector("summary").focus({ preventScroll: true });
      menu.open = false;
    }
  }

  // Returns the server's answer if it accepted the form.
  async function post(address, body) {
    const request = `${address}?${body}`;
    if (!unanswered.has(request)) unanswered.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const headers = { accept: "application/json", "idempotency-key": unanswered.get(request) };
    const response = await fetch(address, { method: "POST", body, headers });
    const answer = await response.json();
    unanswered.delete(request);
    if (answer.question) {
      tell("");
      if (!confirm(answer.message)) return null;
      body.append(answer.question, "yes");
      return post(address, body);
    }
    tell(answer.message, !response.ok);
    return response.ok ? answer : null;
  }

  document.querySelector("main").addEventListener("submit", async (event) => {
    const { target: form, submitter: button } = event;
    if (form.method !== "post") return;
    event.preventDefault();
    const questions = [button?.dataset.confirm, unsent.questionFor(form)].filter(Boolean);
    if (form.ariaBusy === "true" || !questions.every((question) => confirm(question))) return;
    const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const body = new URLSearchParams(new FormData(form, button));
    form.ariaBusy = "true";
    const answer = await unsent
      .sending(form, button?.dataset.takes ?? "*", () => post(address, body))
      .catch(() => tell("Hostler did not answer. Try again; it will not be done twice.", true));
    if (answer?.go) return unsent.leave(answer.go); // the form stays busy until the next page has come
    form.ariaBusy = null;
    if (answer) clicks.guarding(closeMenus);
    live.redraw();
  });

  document.addEventListener("click", ({ target }) => {
    closeMenus(target);
    if (target === toast) tell("");
    if (target.id === "dismiss-unsent") clicks.guarding(unsent.dismissNotice);
    if (target.dataset.discards) {
      unsent.discardEdits(document.getElementById(target.dataset.discards));
      live.redraw();
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      closeMenus();
      tell("");
    } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.name === "text") {
      const send = event.target.form.querySelector("[data-send]");
      if (send) send.form.requestSubmit(send);
    }
  });
})();
