// A dialog gives the focus back to what opened it, but cannot see into a map's or a table's shadow root.

let opener = null; // the last component to have the focus, before any dialog
let hadDialog = false;

addEventListener("focusin", ({ target }) => target.closest(".stDialog") || (opener = target.shadowRoot));
new MutationObserver(() => {
  const hasDialog = Boolean(document.querySelector(".stDialog"));
  if (hadDialog && !hasDialog) opener?.querySelector('[tabindex="0"]')?.focus({ preventScroll: true });
  hadDialog = hasDialog;
}).observe(document.body, { childList: true, subtree: true });

// As on our own maps, the wheel over street tiles scrolls the page until the map is chosen.
const isUnchosenMap = (target) => target.closest(".stDeckGlJsonChart:not(:focus-within)");
addEventListener("wheel", (event) => !event.ctrlKey && isUnchosenMap(event.target) && event.stopPropagation(), { capture: true, passive: true });
