"use strict";
// Keeps a keyboard's place on the page when a live update takes away the element that has the focus.

// Never another button: a second press of Enter must not work a control that the person did not choose.
const HARMLESS = 'a[href], summary, textarea[name="text"]';

function keepingFocus(root, update) {
  const focused = document.activeElement;
  if (focused === root || !root.contains(focused)) return update();
  const caret = focused.selectionEnd ?? null;
  const around = [];
  for (let box = focused; box !== root; ) around.push((box = box.parentElement));
  const follows = (other) => focused.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  const later = new Set([...root.querySelectorAll(HARMLESS)].filter(follows));
  update();

  const takes = (element) => {
    element?.focus({ preventScroll: true });
    return element && !element.matches(":disabled") && document.activeElement === element;
  };
  if (takes(focused)) return;
  if (focused.id && takes(document.getElementById(focused.id))) {
    if (caret !== null) document.activeElement.setSelectionRange(caret, caret);
    return;
  }
  for (const box of around.filter((each) => each.isConnected)) {
    const near = [...box.querySelectorAll(HARMLESS)];
    if (near.filter((each) => later.has(each)).some(takes) || near.reverse().some(takes)) return;
  }
  takes(document.querySelector(".top [aria-current]"));
}
