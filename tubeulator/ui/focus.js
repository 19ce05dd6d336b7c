// A dialog gives the focus back to what opened it, but cannot see into a map's or a table's shadow root.

let opener = null; // the last component to have the focus before any dialog, and the part of it that had
let hadDialog = false;

addEventListener("focusin", ({ target }) => target.closest(".stDialog") || (opener = target.shadowRoot && { root: target.shadowRoot }));
addEventListener("focusout", (event) => opener && opener.root === event.target.shadowRoot && (opener.part = event.composedPath()[0]));
new MutationObserver(() => {
  hadDialog ||= Boolean(document.querySelector(".stDialog"));
  // The page stays inert for a moment after the dialog has gone.
  if (!hadDialog || document.querySelector(".stDialog") || opener?.root.host.closest("[inert]")) return;
  hadDialog = false;
  (opener?.part?.isConnected ? opener.part : opener?.root.querySelector('[tabindex="0"]'))?.focus({ preventScroll: true });
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["inert"] });
