// Streamlit remembers the theme only for the path at which the app was loaded. This shares it with the other pages'.

const loadedAt = new URL(performance.getEntriesByType("navigation")[0].name);
const themeKey = (path) => `stActiveTheme-${path}-v2`;
let [pagePaths, sharedTheme] = [[], null];

function shareTheme() {
  const theme = localStorage.getItem(themeKey(loadedAt.pathname));
  if (theme === sharedTheme || !theme) return;
  sharedTheme = theme;
  pagePaths.forEach((path) => localStorage.setItem(themeKey(new URL(`./${path}`, loadedAt).pathname), theme));
}

export default function ({ data }) {
  if (pagePaths.length) return;
  pagePaths = data;
  addEventListener("pagehide", shareTheme);
  setInterval(shareTheme, 700);
}
