// Input waits its turn. Streamlit sends each click with the link and the widgets as the browser last saw them, and
// stops the run before it, so a click that is made while the page is answering another would undo that one.

const TICK = 25; // milliseconds
const [QUIET, UNANSWERED] = [5, 200]; // ticks with no run, after which a request is done with: since a reply, and with none
const [RERUN, LINK] = [0x5a, 0x0a]; // the tags of Streamlit's request for a run, and of its query string
const CONTROLS = ".stButton, .stDownloadButton, .stFormSubmitButton, .stPopover, .stButtonGroup, .stPageLink, .stCheckbox";
const OPTION = '[role="option"]';
const FIELDS = ".stTextInput, .stTextArea, .stNumberInput";

const app = document.querySelector(".stApp");
const isRunning = () => app.dataset.testScriptState === "running";
window.isOffline = () => app.dataset.testConnectionState !== "CONNECTED";
const runNumber = () => document.querySelector("[data-run]")?.dataset.run;
const turns = []; // the first may have been taken, and be waiting for its answer
const early = []; // requests that were made before the last was taken in
let asked = null; // the last request, until the page has taken it in
let freeTicks = 0;
let isChoosing = false;

const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {
  if (message[0] !== RERUN) return send.call(this, message);
  this.addEventListener("message", noteReply);
  // A list's choice that is next in turn is let through. Its request waits until the link is up to date, and takes that.
  const link = location.search;
  early.push(() => send.call(this, link === location.search ? message : withLink(message)));
  if (early.length === 1) sendEarly();
};

function noteReply() {
  if (asked) asked.ticksLeft = QUIET;
}

function sendEarly() {
  if (asked) return;
  early.splice(0).forEach((request) => request());
  asked = { run: runNumber(), ticksLeft: UNANSWERED };
  // A whole run numbers itself. A dialog's or a panel's does not, and may end before it is seen to be running.
  const timer = setInterval(() => {
    if (asked.run === runNumber() && (isRunning() || asked.ticksLeft-- > 0)) return;
    clearInterval(timer);
    asked = null;
    if (early.length) sendEarly();
  }, TICK);
}

// In a protocol buffer, a field that comes again takes the place of the first.
function withLink(message) {
  const length = (count) => (count < 128 ? [count] : [(count & 127) | 128, ...length(count >> 7)]);
  const field = (tag, bytes) => [tag, ...length(bytes.length), ...bytes];
  return Uint8Array.from([...message, ...field(RERUN, field(LINK, new TextEncoder().encode(location.search.slice(1))))]);
}

// A run that shows its progress may take minutes, and has nothing on its way to the browser, so it may be stopped.
function isAnswering() {
  if (asked || isChoosing || window.isOffline()) return true;
  return isRunning() && !document.querySelector('[data-stale="false"] > :is(.stSpinner, .stProgress)');
}

// Widgets take in their new values, and send a change, a moment late. So the page must be free for two ticks.
function tick() {
  freeTicks = isAnswering() ? 0 : freeTicks + 1;
  if (freeTicks >= 2) {
    freeTicks = 0;
    if (turns[0].taken) turns.shift().answered();
    if (turns.length) Object.assign(turns[0], { taken: true }).act();
  }
  if (turns.length) setTimeout(tick, TICK);
  else delete app.dataset.waiting;
}

// The promise is kept once the page has answered.
window.inTurn = (act) =>
  new Promise((answered) => {
    const taken = !turns.length && !isAnswering();
    if (turns.push({ act, answered, taken }) === 1) setTimeout(tick, TICK);
    app.dataset.waiting = "";
    if (taken) act();
  });

// An event that need not wait goes on as usual, and others wait for it.
function hold(event, replay) {
  if (!turns.length && !isAnswering()) return void window.inTurn(() => {});
  event.stopPropagation();
  window.inTurn(replay);
  return true;
}

const on = (type, listener) => addEventListener(type, (event) => event.isTrusted && listener(event, event.target), true);
const again = (event) => () => event.target.dispatchEvent(new event.constructor(event.type, event));
const isPanelOpen = () => document.querySelector('[data-testid="stPopoverBody"]');

on("click", (event, target) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || target.matches("input")) return;
  const control = target.closest(`${CONTROLS}, ${FIELDS}`) && target.closest("button, a, label");
  if (control && hold(event, () => control.click())) {
    event.preventDefault();
    control.dispatchEvent(new PointerEvent("pointercancel", { bubbles: true })); // or a pill would press itself
  } else if (!control && isPanelOpen() && !target.closest("[data-st-overlay-root]")) {
    if (turns.length || isAnswering()) hold(event, () => document.body.click()); // which closes the panel
  }
});
// A button that is disabled gets no click, but may be enabled by the time of its turn.
on("pointerup", (event, target) => {
  const button = target.closest(CONTROLS) && target.closest("button:disabled");
  if (button && (turns.length || isAnswering())) window.inTurn(() => button.click());
});
on("focusout", (event, target) => target.closest?.(FIELDS) && hold(event, again(event)));
on("keydown", (event, target) => {
  if (event.key === "Enter" ? target.matches("input") && target.closest(FIELDS) : event.key === "Escape" && isPanelOpen()) hold(event, again(event));
});

// A choice from a list that would pass other input waits too. By its turn the list may have closed, so it is typed in.
const optionsOf = (list) => [...(document.getElementById(list.getAttribute("aria-controls"))?.querySelectorAll(OPTION) ?? [])];
const isQueued = () => turns.some((turn) => !turn.taken);

async function choose(list, words) {
  const [focused, option] = [document.activeElement, () => optionsOf(list).find((each) => each.textContent === words)];
  isChoosing = true;
  if (!option()) {
    list.focus({ preventScroll: true });
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(list, words);
    list.dispatchEvent(new Event("input", { bubbles: true }));
    for (let ticks = 0; list.isConnected && !option() && ticks < UNANSWERED; ticks++) await new Promise((on) => setTimeout(on, TICK));
  }
  option()?.click();
  focused.focus({ preventScroll: true });
  isChoosing = false;
}

function holdChoice(event, option) {
  const list = document.querySelector('input[role="combobox"][aria-expanded="true"]');
  if (!option || !list || !isQueued()) return;
  event.stopPropagation();
  event.preventDefault();
  const words = option.textContent;
  list.select(); // so that what is typed next starts afresh
  if (event.type !== "pointerup") window.inTurn(() => choose(list, words));
}

for (const type of ["pointerup", "click"]) on(type, (event, target) => holdChoice(event, target.closest(OPTION)));
on("keydown", (event, target) => {
  if (event.key !== "Enter" || !target.matches('[role="combobox"]')) return;
  holdChoice(event, document.getElementById(target.getAttribute("aria-activedescendant")) ?? (target.value && optionsOf(target)[0]));
});
