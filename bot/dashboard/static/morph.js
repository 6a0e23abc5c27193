"use strict";
// Makes a live tree match a fresh one by changing as little as it can. A field that has been typed in keeps
// its value when only its attributes change, so keeping the elements keeps input, focus and scroll alike.

const BROWSERS_OWN = ["open", "aria-busy", "data-settling"]; // attributes that the server does not set

const nameOf = (node) => node.getAttribute?.("name");

function morph(live, fresh) {
  const named = new Map([...live.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const [id, child] of named) if (!wanted.has(id)) child.remove();

  let next = live.firstChild;
  for (const model of [...fresh.childNodes]) {
    // An element that has gone leaves its white space behind, which must not hide the next element.
    const skipsText = model.nodeType === Node.ELEMENT_NODE && next?.nodeType === Node.TEXT_NODE;
    const nearest = skipsText ? next.nextElementSibling : next;
    const match = model.id ? named.get(model.id) : nearest && !nearest.id && nearest;
    if (match && match.nodeName === model.nodeName && nameOf(match) === nameOf(model)) {
      // What lies before it is taken out, since moving the match itself would cost it focus and scroll.
      if (match.parentNode !== live) live.insertBefore(match, next);
      else {
        removeBetween(next, match);
        next = match.nextSibling;
      }
      renew(match, model);
    } else {
      live.insertBefore(model, next);
    }
  }
  removeBetween(next, null);
}

function removeBetween(first, end) {
  for (let node = first, after; node !== end; node = after) {
    after = node.nextSibling;
    node.remove();
  }
}

function renew(live, model) {
  if (live.isEqualNode(model)) return;
  if (live.nodeType !== Node.ELEMENT_NODE) {
    live.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...live.getAttributeNames(), ...model.getAttributeNames()])) {
    if (BROWSERS_OWN.includes(name)) continue;
    const value = model.getAttribute(name);
    if (value === null) live.removeAttribute(name);
    else if (value !== live.getAttribute(name)) live.setAttribute(name, value);
  }
  morph(live, model);
}
