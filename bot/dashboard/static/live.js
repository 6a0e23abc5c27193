"use strict";
// Follows this page's event stream. Each event says which lines of the page's HTML have changed.
const live = (() => {
  const address = document.currentScript.dataset.stream;
  const main = document.querySelector("main");
  const offline = document.getElementById("offline");
  const followers = () => [...main.querySelectorAll('[data-follow="end"]')];
  const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  const toEnd = (box) => (box.scrollTop = box.scrollHeight);
  let source, timer, latest;

  function redraw() {
    if (latest === undefined) return;
    const fresh = Object.assign(document.createElement("template"), { innerHTML: latest }).content;
    const reading = followers().filter((box) => !atEnd(box));
    const update = () => unsent.protecting(main, fresh, () => morph(main, fresh));
    clicks.guarding(() => keepingFocus(main, update));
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
      latest = lines.join("\n");
      redraw();
      offline.hidden = true;
    };
    source.onerror = () => {
      hangUp();
      timer = setTimeout(recover, 1000);
    };
  }

  async function recover() {
    const answer = await fetch(location.href, { method: "HEAD" }).catch(() => null);
    offline.hidden = Boolean(answer?.ok);
    if (answer && answer.status >= 400 && answer.status < 500) location.reload();
    else listen();
  }

  function hangUp() {
    clearTimeout(timer);
    source?.close();
  }

  // All tabs share one cookie. So when one of them shows another person, this page is that person's too.
  const viewer = document.getElementById("viewer");
  const tabs = new BroadcastChannel("viewer");
  tabs.postMessage(viewer.textContent);
  tabs.onmessage = ({ data: name }) => {
    if (name === viewer.textContent) return;
    viewer.textContent = name; // the person may decline the reload, to keep what they have typed
    location.reload();
  };

  document.addEventListener("visibilitychange", listen);
  addEventListener("pagehide", hangUp);
  addEventListener("pageshow", listen);
  followers().forEach(toEnd);
  return { redraw };
})();
