// Tells the server when the window's width or theme is not what it drew for.
export default function ({ data, setStateValue }) {
  let known = data;
  const check = () => {
    const [red, green, blue] = getComputedStyle(document.querySelector(".stApp")).backgroundColor.match(/\d+/g);
    const seen = { width: window.innerWidth, dark: +red + +green + +blue < 384 };
    const resized = Math.abs(seen.width / known.width - 1) > 0.12 || seen.width <= 640 !== known.width <= 640;
    if (resized || seen.dark !== known.dark) {
      known = seen;
      setStateValue("seen", seen);
    }
  };
  check();
  const timer = setInterval(check, 700);
  return () => clearInterval(timer);
}
