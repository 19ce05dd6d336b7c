// Clicks the hidden link that `open_in_explorer` draws, as soon as it is there.
export default function () {
  const timer = setInterval(() => {
    const link = document.querySelector(".st-key-hidden-link a");
    if (!link) return;
    clearInterval(timer);
    link.click();
  }, 20);
  return () => clearInterval(timer);
}
