// A control that is disabled or taken away drops the keyboard's focus. What is left around it then holds the focus,
// and not the next control, which a second Enter would press.

const GRACE = 150; // milliseconds in which a dialog or a panel may give the focus back itself
let around = []; // the last control on the page to have the keyboard's focus, and all that it lies in
let holder = null;
let focusCheck;

addEventListener("focusin", ({ target }) => {
  if (target === holder || !target.closest(".stMainBlockContainer")) return;
  around = [];
  for (let each = target; !each.matches(".stMain"); each = each.parentElement) around.push(each);
});
addEventListener("pointerdown", () => (around = []), true);

function keepFocus() {
  const isLost = [document.body, holder].includes(document.activeElement) || document.activeElement.disabled;
  const nearest = around.find((each) => each.isConnected && !each.disabled && each.checkVisibility());
  if (!isLost || !nearest || nearest === document.activeElement || !document.hasFocus()) return;
  if (nearest === around[0] && nearest.shadowRoot) return; // a component looks after its own parts
  holder = nearest === around[0] ? null : nearest;
  if (holder && !holder.hasAttribute("tabindex")) holder.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}

new MutationObserver(() => {
  focusCheck ??= setTimeout(() => ((focusCheck = null), keepFocus()), GRACE);
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["disabled"] });
