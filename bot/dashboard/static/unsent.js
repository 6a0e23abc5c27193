"use strict";
// Guards what a person has written and Hostler does not yet have, against a live update and against leaving.
const unsent = (() => {
  let edited = null; // the draft's editor, while it holds changes
  let leaving = false;

  document.addEventListener("input", (event) => (edited = event.target.closest(".draft") ?? edited));

  addEventListener("pageshow", () => (leaving = false));
  addEventListener("beforeunload", (event) => {
    const message = document.querySelector('textarea[name="text"]')?.value.trim();
    if (!leaving && (message || edited?.isConnected)) event.preventDefault();
  });

  return {
    // Puts the edited draft into a fresh page, in place of one that was saved elsewhere meanwhile.
    keepIn(fresh) {
      const saved = fresh.querySelector(".draft");
      if (!edited?.isConnected || !saved || saved.id === edited.id) return;
      const copy = edited.cloneNode(true);
      copy.disabled = saved.disabled;
      saved.replaceWith(copy);
      fresh.getElementById("overtaken").hidden = false;
    },

    // Lets go before the answer, since the saved draft may come by the stream first. `post` says if it was taken.
    async sending(body, post) {
      const held = edited;
      if (body.has("title-1")) edited = null;
      let taken = false;
      try {
        taken = await post();
      } finally {
        if (!taken) edited ??= held;
      }
    },

    leave(address) {
      leaving = true;
      location.assign(address);
    },
  };
})();
