"use strict";
// Follows this page's event stream. Each event says which lines of the page's HTML have changed.
(() => {
  const address = document.currentScript.dataset.stream;
  const main = document.querySelector("main");
  const offline = document.getElementById("offline");
  const followers = () => [...main.querySelectorAll('[data-follow="end"]')];
  const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  const toEnd = (box) => (box.scrollTop = box.scrollHeight);
  let source, timer;

  function show(html) {
    const fresh = document.createElement("template");
    fresh.innerHTML = html;
    unsent.keepIn(fresh.content);
    const reading = followers().filter((box) => !atEnd(box));
    keepingFocus(main, () => morph(main, fresh.content));
    followers().filter((box) => !reading.includes(box)).forEach(toEnd);
  }

  function listen() {
    hangUp();
    // A browser allows six connections to a host, so a tab that is out of sight gives its own up.
    if (!address || document.hidden) return;
    let lines = [];
    source = new EventSource(address);
    source.onmessage = (event) => {
      const [head, tail, middle] = JSON.parse(event.data);
      lines = lines.slice(0, head).concat(middle, lines.slice(lines.length - tail));
      show(lines.join("\n"));
      offline.hidden = true;
    };
    source.onerror = () => {
      hangUp();
      timer = setTimeout(recover, 1000);
    };
  }

  async function recover() {
    const answer = await fetch(location.href, { method: "HEAD" }).catch(() => null);
    if (answer && answer.status >= 400 && answer.status < 500) return location.reload();
    offline.hidden = Boolean(answer?.ok);
    listen();
  }

  function hangUp() {
    clearTimeout(timer);
    source?.close();
  }

  document.addEventListener("visibilitychange", listen);
  addEventListener("pagehide", hangUp);
  addEventListener("pageshow", listen);
  followers().forEach(toEnd);
})();
