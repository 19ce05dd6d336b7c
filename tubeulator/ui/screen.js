// Tells the server when the window's width or theme is not what it drew for, and keeps the visitor's cookie.
export default function ({ data, parentElement, setStateValue }) {
  if (data.cookie) document.cookie = `${data.cookie}; path=/; max-age=31536000; SameSite=Lax`;
  // This runs again with each answer, which may be older than what was last reported.
  const state = (parentElement.state ??= { known: data });
  clearInterval(state.timer);
  const check = () => {
    const [red, green, blue] = getComputedStyle(document.querySelector(".stApp")).backgroundColor.match(/\d+/g);
    const seen = { width: window.innerWidth, dark: +red + +green + +blue < 384 };
    const { known } = state;
    const ratio = seen.width / known.width; // a little spare room is harmless, but too little cuts labels off
    const resized = ratio < 0.985 || ratio > 1.06 || seen.width <= 640 !== known.width <= 640;
    if (resized || seen.dark !== known.dark) {
      state.known = seen;
      setStateValue("seen", seen);
    }
    // A server that has restarted knows none of the page's controls until it has run once, and would drop a click.
    if (window.isOffline?.() && !state.returning) {
      state.returning = window.inTurn(() => setStateValue("seen", { ...seen, at: Date.now() }));
      state.returning.then(() => delete state.returning);
    }
  };
  check();
  state.timer = setInterval(check, 700);
  return () => clearInterval(state.timer);
}
