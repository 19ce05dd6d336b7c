// Tells the server when the window's width or theme is not what it drew for, and keeps the visitor's cookie.
export default function ({ data, setStateValue }) {
  if (data.cookie) document.cookie = `${data.cookie}; path=/; max-age=31536000; SameSite=Lax`;
  let known = data;
  const check = () => {
    const [red, green, blue] = getComputedStyle(document.querySelector(".stApp")).backgroundColor.match(/\d+/g);
    const seen = { width: window.innerWidth, dark: +red + +green + +blue < 384 };
    const ratio = seen.width / known.width; // a little spare room is harmless, but too little cuts labels off
    const resized = ratio < 0.985 || ratio > 1.06 || seen.width <= 640 !== known.width <= 640;
    if (resized || seen.dark !== known.dark) {
      known = seen;
      setStateValue("seen", seen);
    }
  };
  check();
  const timer = setInterval(check, 700);
  return () => clearInterval(timer);
}
