"use strict";
// Sends the controls' forms without leaving the page, and says what came of them.
(() => {
  const toast = document.getElementById("toast");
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

  async function send(form, button, body) {
    const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const response = await fetch(address, { method: "POST", body, headers: { accept: "application/json" } });
    const answer = await response.json();
    tell(answer.message, !response.ok);
    if (!response.ok) return false;
    if (answer.go) unsent.leave(answer.go);
    closeMenus();
    // A form that is reset follows the server again. But a person may have typed on meanwhile.
    const untouched = (form.elements.text?.value ?? null) === body.get("text");
    if (untouched && !button?.hasAttribute("data-keep")) form.reset();
    return true;
  }

  document.querySelector("main").addEventListener("submit", async (event) => {
    const { target: form, submitter: button } = event;
    if (form.method !== "post") return;
    event.preventDefault();
    if (form.ariaBusy === "true" || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
    form.ariaBusy = "true";
    const body = new URLSearchParams(new FormData(form, button));
    await unsent
      .sending(body, () => send(form, button, body))
      .catch(() => tell("Hostler did not answer. Look before you try again.", true));
    form.ariaBusy = null;
  });

  document.addEventListener("click", (event) => {
    closeMenus(event.target);
    if (event.target === toast) tell("");
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      closeMenus();
      tell("");
    } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.name === "text") {
      event.target.form.querySelector("[data-send]")?.click();
    }
  });
})();
