"use strict";
// Makes a double click act once, on every control of every page.
//
// A control's address and fields name its target and the state that it wants, so the server does nothing more
// for a repeat. This file deals with a second click that would land on a different control.
const clicks = (() => {
  const CONTROLS = 'button, summary, a[href], label, input[type="checkbox"]';
  const SETTLE_MS = 500; // the usual longest gap within a double click
  const timers = new WeakMap();
  let pointer = null;

  for (const type of ["pointermove", "pointerdown"]) {
    addEventListener(type, (event) => (pointer = [event.clientX, event.clientY]), true);
  }

  function ignoreRepeats(event) {
    const control = event.target.closest?.(CONTROLS);
    // A label around a text field is left alone, since a double click there selects a word.
    if (!control || event.target.matches('input:not([type="checkbox"]), textarea')) return;
    if (event.detail < 2 && !control.hasAttribute("data-settling")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }
  addEventListener("click", ignoreRepeats, true);

  // What a click on a button would do, as text that can be compared.
  function meaning(button) {
    if (!button || button.matches(":disabled")) return null;
    const targets = [...(button.form?.querySelectorAll('input[type="hidden"]') ?? [])].map((field) => field.value);
    const address = button.getAttribute("formaction") ?? button.form?.getAttribute("action");
    return JSON.stringify([address, button.value, button.textContent, targets]);
  }

  // The buttons that the next click and the next press of Enter would work.
  function aimedAt() {
    // A settling button takes no pointer events, so it has to be shown to the hit test.
    document.documentElement.classList.add("hit-test");
    const underPointer = pointer && document.elementFromPoint(...pointer);
    document.documentElement.classList.remove("hit-test");
    return [underPointer, document.activeElement].map((element) => element?.closest("button"));
  }

  function settle(button) {
    clearTimeout(timers.get(button));
    button.setAttribute("data-settling", "");
    timers.set(button, setTimeout(() => button.removeAttribute("data-settling"), SETTLE_MS));
  }

  return {
    // Runs a change of the page. A button that it puts under the pointer or the focus is dead for a moment.
    guarding(update) {
      const before = aimedAt().map(meaning);
      update();
      aimedAt().forEach((button, place) => button && meaning(button) !== before[place] && settle(button));
    },
  };
})();
